"""ELF16: 16-bin colour and texture histograms of horizontal stripes (Wu et al., WACV 2016)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numba import njit

from resight.domain.arrays import Bytes, Crop, Doubles, Floats
from resight.media.resize import resize

HEIGHT, WIDTH, BINS = 128, 48, 16
RADIUS = 5
"""Every texture filter is 11x11, with replicated borders."""
TEXTURE_RANGE = 32.0
"""Responses are binned by sqrt(|response| / TEXTURE_RANGE), since most of them are small."""
EDGE = 1e-3
"""A value within this share of a bin below an edge is above it, so rounding cannot decide a tie."""

_RGB, _HSV, _XYZ, _LAB = 0, 3, 6, 9  # rows of `_colour_planes`
_PIXELS = HEIGHT * WIDTH
_STRIDE = WIDTH + 2 * RADIUS
_TAPS = 64  # the 61 distinct taps of a point-symmetric filter, padded
_BAND = 4  # rows filtered at a time, so that the tap sums stay in cache

# name: (planes, weights, lowest value, bin width). Grey sits in the middle of a chroma bin, and
# the chroma ranges are those that clothing fills rather than those that are possible.
COLOURS: dict[str, tuple[int, tuple[float, float, float], float, float]] = {
    "R": (_RGB, (1, 0, 0), 0, 16),
    "G": (_RGB, (0, 1, 0), 0, 16),
    "B": (_RGB, (0, 0, 1), 0, 16),
    "H": (_HSV, (1, 0, 0), 0, 1 / 16),
    "S": (_HSV, (0, 1, 0), 0, 1 / 16),
    "V": (_HSV, (0, 0, 1), 0, 16),
    "L": (_LAB, (0, 116, 0), 16, 100 / 16),
    "a": (_LAB, (500, -500, 0), -8.5 * 4, 4),
    "b": (_LAB, (0, 200, -200), -8.5 * 4, 4),
    "Y": (_RGB, (0.299, 0.587, 0.114), 0, 16),
    "Cb": (_RGB, (-0.168736, -0.331264, 0.5), -8.5 * 4, 4),
    "Cr": (_RGB, (0.5, -0.418688, -0.081312), -8.5 * 5, 5),
    "I": (_RGB, (0.596, -0.274, -0.322), -8.5 * 7, 7),
    "Q": (_RGB, (0.211, -0.523, 0.312), -8.5 * 3, 3),
    "CIE-X": (_XYZ, (1, 0, 0), 0, 1 / 16),
    "CIE-Y": (_XYZ, (0, 1, 0), 0, 1 / 16),
    "CIE-Z": (_XYZ, (0, 0, 1), 0, 1 / 16),
}
GABOR = tuple(product(((0.3, 2.0), (0.4, 1.0)), (4.0, 8.0), (0, 45, 90, 135)))
"""((gamma, sigma), wavelength, degrees)"""
SCHMID = (
    *((2, 1), (4, 1), (4, 2), (6, 1), (6, 2), (6, 3), (8, 1)),
    *((8, 2), (8, 3), (10, 1), (10, 2), (10, 3), (10, 4)),
)
"""(sigma, tau)"""

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_SRGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ = (_SRGB / _SRGB.sum(1, keepdims=True)).astype(np.float32)  # white is (1, 1, 1)
_LINEAR32 = _LINEAR.astype(np.float32)


@dataclass(frozen=True)
class Elf16:
    """The defaults are the authors' released extractor: 18 x 28 x 16 = 8,064 dimensions."""

    stripes: int = 18
    colours: tuple[str, ...] = ("R", "G", "B", "H", "S", "a", "b", "Y", "Cb", "Cr", "I", "Q")
    gabor: tuple[tuple[tuple[float, float], float, int], ...] = GABOR
    schmid: tuple[tuple[int, int], ...] = ()
    lbp: bool = False

    @property
    def dimensions(self) -> int:
        channels = len(self.colours) + len(self.gabor) + len(self.schmid) + self.lbp
        return self.stripes * channels * BINS

    def __call__(self, crop: Crop) -> Floats:
        """Return [stripes x channels x 16] float32. Channels: colours, Gabor, Schmid, LBP."""
        pixels = np.ascontiguousarray(resize(crop, HEIGHT, WIDTH)).reshape(-1)
        return _extract(pixels, self._colour_table, self._taps, self.lbp, self.stripes)

    @cached_property
    def _colour_table(self) -> Floats:
        """One row a channel: its first plane, then the weights and offset that give its bin."""
        rows = [
            (planes, *np.divide(weights, width), EDGE - low / width)
            for planes, weights, low, width in map(COLOURS.__getitem__, self.colours)
        ]
        return np.array(rows, np.float32).reshape(-1, 5)

    @cached_property
    def _taps(self) -> Floats:
        """The first half of each zero-sum, unit-L1 filter; the second half mirrors it."""
        y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
        filters: list[Doubles] = []
        for (gamma, sigma), wavelength, degrees in self.gabor:
            cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            along, across = x * cos + y * sin, y * cos - x * sin
            envelope = np.exp(-(along**2 + (gamma * across) ** 2) / (2 * sigma**2))
            filters.append(envelope * np.cos(2 * np.pi * along / wavelength))
        for sigma, tau in self.schmid:
            r = np.hypot(x, y)
            filters.append(np.exp(-(r**2) / (2 * sigma**2)) * np.cos(np.pi * tau * r / sigma))
        centre = x.size // 2
        taps = np.zeros((len(filters), _TAPS), np.float32)
        for row, kernel in zip(taps, filters, strict=True):
            balanced = (kernel - kernel.mean()).ravel()
            row[: centre + 1] = balanced[: centre + 1] / np.abs(balanced).sum()
            row[centre] /= 2  # the centre pixel is its own mirror image, so it is summed twice
        return taps


PRESETS = {
    "released": Elf16(),
    "paper": Elf16(stripes=16, colours=tuple(COLOURS), schmid=SCHMID, lbp=True),
}


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _colour_planes(pixels: Bytes) -> Floats:
    """Return [12, pixels]: RGB, HSV, XYZ, and the companded XYZ that Lab is linear in."""
    f = np.float32
    planes = np.empty((12, _PIXELS), np.float32)
    for i in range(_PIXELS):
        r, g, b = pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]
        planes[0, i], planes[1, i], planes[2, i] = r, g, b
        for c in range(3):
            planes[_XYZ + c, i] = (
                _TO_XYZ[c, 0] * _LINEAR32[r]
                + _TO_XYZ[c, 1] * _LINEAR32[g]
                + _TO_XYZ[c, 2] * _LINEAR32[b]
            )
    red, green, blue, hue, saturation, value = (
        planes[0],
        planes[1],
        planes[2],
        planes[3],
        planes[4],
        planes[5],
    )
    for i in range(_PIXELS):
        value[i] = max(red[i], green[i], blue[i])
        saturation[i] = value[i] - min(red[i], green[i], blue[i])
    for i in range(_PIXELS):
        r, g, b, top, spread = red[i], green[i], blue[i], value[i], saturation[i]
        turn = g - b if top == r else b - r + f(2) * spread if top == g else r - g + f(4) * spread
        turn /= f(6) * max(spread, f(1))
        hue[i] = turn + f(1) if turn < 0 else turn
    for i in range(_PIXELS):
        saturation[i] /= max(value[i], f(1))
    for c in range(3):
        source, target = planes[_XYZ + c], planes[_LAB + c]
        for i in range(_PIXELS):
            t = source[i]
            # Halley's iteration vectorises, which the library's cube root does not.
            root = f(0.15) + f(0.9) * np.sqrt(t)
            for _ in range(2):
                cube = root * root * root
                root *= (cube + f(2) * t) / (f(2) * cube + t)
            target[i] = root if t > f(0.008856) else f(7.787) * t + f(16 / 116)
    return planes


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _padded_grey(planes: Floats) -> Floats:
    grey = np.empty((HEIGHT + 2 * RADIUS, _STRIDE), np.float32)
    for y in range(grey.shape[0]):
        row = min(max(y - RADIUS, 0), HEIGHT - 1) * WIDTH
        for x in range(_STRIDE):
            i = row + min(max(x - RADIUS, 0), WIDTH - 1)
            # Whole numbers, so that LBP's comparisons are exact.
            grey[y, x] = 299 * planes[0, i] + 587 * planes[1, i] + 114 * planes[2, i]
    return grey


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _texture_bins(grey: Floats, taps: Floats, bins: Bytes) -> None:
    side, size = 2 * RADIUS + 1, _BAND * WIDTH
    sums = np.zeros((_TAPS, size), np.float32)
    response = np.empty(size, np.float32)
    scale = np.float32(BINS**2 / (1000 * TEXTURE_RANGE))
    for top in range(0, HEIGHT, _BAND):
        for tap in range(side * side // 2 + 1):
            dy, dx = tap // side, tap % side
            for y in range(_BAND):
                near = grey[top + y + dy, dx:]
                far = grey[top + y + side - 1 - dy, side - 1 - dx :]
                into = sums[tap, y * WIDTH :]
                for x in range(WIDTH):
                    into[x] = near[x] + far[x]
        for channel in range(len(taps)):
            response[:] = 0
            for t in range(0, _TAPS, 8):
                w0, w1, w2, w3, w4, w5, w6, w7 = taps[channel, t : t + 8]
                s = sums[t : t + 8]
                for i in range(size):
                    response[i] += (w0 * s[0, i] + w1 * s[1, i] + w2 * s[2, i] + w3 * s[3, i]) + (
                        w4 * s[4, i] + w5 * s[5, i] + w6 * s[6, i] + w7 * s[7, i]
                    )
            out = bins[channel, top * WIDTH :]
            for i in range(size):
                level = np.sqrt(abs(response[i]) * scale) + np.float32(EDGE)
                out[i] = np.int32(min(level, np.float32(BINS - 1)))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _extract(pixels: Bytes, colours: Floats, taps: Floats, lbp: bool, stripes: int) -> Floats:
    planes = _colour_planes(pixels)
    channels = len(colours) + len(taps) + lbp
    bins = np.empty((channels, _PIXELS), np.uint8)
    for channel in range(len(colours)):
        first, u, v, w, offset = colours[channel]
        p, out = planes[int(first) :], bins[channel]
        for i in range(_PIXELS):
            level = u * p[0, i] + v * p[1, i] + w * p[2, i] + offset
            out[i] = np.int32(min(max(level, np.float32(0)), np.float32(BINS - 1)))
    grey = _padded_grey(planes)
    _texture_bins(grey, taps, bins[len(colours) :])
    if lbp:  # four neighbours give exactly 16 codes
        for y in range(RADIUS, RADIUS + HEIGHT):
            for x in range(RADIUS, RADIUS + WIDTH):
                centre = grey[y, x]
                bins[-1, (y - RADIUS) * WIDTH + x - RADIUS] = (
                    (grey[y, x + 1] >= centre)
                    + 2 * (grey[y - 1, x] >= centre)
                    + 4 * (grey[y, x - 1] >= centre)
                    + 8 * (grey[y + 1, x] >= centre)
                )
    histograms = np.empty((stripes, channels, BINS), np.float32)
    # Neighbouring pixels mostly share a bin; four tallies keep their increments independent.
    tally = np.empty((4, BINS), np.int32)
    for stripe in range(stripes):
        start, stop = stripe * HEIGHT // stripes * WIDTH, (stripe + 1) * HEIGHT // stripes * WIDTH
        for channel in range(channels):
            tally[:] = 0
            codes = bins[channel, start:stop]
            for i in range(len(codes) // 4):
                for lane in range(4):
                    tally[lane, codes[4 * i + lane]] += 1
            for b in range(BINS):
                count = tally[0, b] + tally[1, b] + tally[2, b] + tally[3, b]
                histograms[stripe, channel, b] = count / (stop - start)
    return histograms.reshape(-1)
