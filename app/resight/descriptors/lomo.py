"""LOMO: the most that each colour and texture occurs along a row (Liao et al., CVPR 2015)."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from resight.domain.arrays import Bytes, Crop, Floats
from resight.matching.projection import unit_length
from resight.media.resize import resize

HEIGHT, WIDTH, SCALES = 128, 48, 3
STEP = 5
"""A window is 10x10 and moves by 5, so it is four cells of 5x5."""
ROWS = sum((HEIGHT >> scale) // STEP - 1 for scale in range(SCALES))
COLOURS, PATTERNS = 8**3, 3**4
SIGMAS = (5, 20)
RADII = (3, 5)
DIMENSIONS = ROWS * (COLOURS + len(RADII) * PATTERNS)

_PIXELS = HEIGHT * WIDTH
_BINS = DIMENSIONS // ROWS
_BLOCK_STARTS = (ROWS * COLOURS, ROWS * (COLOURS + PATTERNS))
_MARGIN = max(RADII)
_FLAT = 1e-3
"""A Retinex deviation below this is rounding error, which must not be stretched into a picture."""

Shorts = NDArray[np.int16]


def _blur_factors(size: int, sigma: float) -> tuple[Floats, Floats]:
    """Return [terms, size] and [size, terms], whose product is a Gaussian blur along one axis.

    With mirrored borders the blur is diagonal in the cosine basis, and few terms survive it.
    """
    frequencies = np.pi * np.arange(size) / size
    gains = np.exp(-((sigma * frequencies) ** 2) / 2)
    cosines = np.cos(np.outer(frequencies[gains > 1e-6], np.arange(size) + 0.5))
    weights = gains[: len(cosines)] / (cosines**2).sum(1)
    return cosines.astype(np.float32), (cosines.T * weights).astype(np.float32, order="C")


_BLURS = tuple((*_blur_factors(HEIGHT, sigma), *_blur_factors(WIDTH, sigma)) for sigma in SIGMAS)


def counts(crop: Crop) -> Bytes:
    """Return [26960] uint8: HSV, SILTP at radius 3, SILTP at radius 5; each [40 rows, bins]."""
    pixels = np.require(resize(crop, HEIGHT, WIDTH), requirements=["C", "W"]).reshape(-1)
    ratios = _surround_ratios(pixels, _BLURS)
    # NumPy's logarithm is vectorised and releases the GIL; Numba's is scalar.
    np.log(ratios, out=ratios)
    return _count(_hsv_bins(ratios), _grey(pixels))


def normalise(counts: Bytes | Floats) -> Floats:
    """Map [..., 26960] counts to float32 descriptors whose three blocks each have length 1."""
    blocks = np.split(np.log1p(counts, dtype=np.float32), _BLOCK_STARTS, axis=-1)
    return np.concatenate([unit_length(block) for block in blocks], axis=-1)


@njit(nogil=True, cache=True, error_model="numpy")
def _surround_ratios(pixels: Bytes, blurs: tuple[tuple[Floats, ...], ...]) -> Floats:
    """Return [3, pixels], whose logarithm is the multi-scale Retinex, up to a gain.

    The channels share the surround of their mean. With one each, as Jobson et al. have it, a
    garment as wide as the surround turns grey, and matching is worse than with no Retinex.
    """
    planes = np.empty((3, _PIXELS), np.float32)
    for i in range(_PIXELS):
        for c in range(3):
            planes[c, i] = np.float32(pixels[3 * i + c]) + np.float32(1)  # black has no logarithm
    intensity = ((planes[0] + planes[1] + planes[2]) / np.float32(3)).reshape(HEIGHT, WIDTH)
    surrounds = np.ones(_PIXELS, np.float32)
    for down, up, narrow, widen in blurs:
        surround = ((up @ (down @ (intensity @ narrow.T))) @ widen.T).reshape(-1)
        for i in range(_PIXELS):
            surrounds[i] *= surround[i]
    for c in range(3):
        for i in range(_PIXELS):
            planes[c, i] *= planes[c, i] / surrounds[i]
    return planes


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def _stretch(values: Floats) -> None:
    """Map two deviations either side of the mean onto 0..255, in place, and round.

    The paper does not say how it finds its gain and offset. Taking them from the extremes would
    let a few black pixels wash out the rest.
    """
    f = np.float32
    total = squares = 0.0
    for i in range(len(values)):
        total += np.float64(values[i])
        squares += np.float64(values[i]) ** 2
    mean = total / len(values)
    deviation = np.sqrt(max(squares / len(values) - mean**2, 0.0))
    centre, gain = f(mean), f(255 / (4 * deviation) if deviation > _FLAT else 0.0)
    for i in range(len(values)):
        values[i] = min(max(np.floor((values[i] - centre) * gain + f(128)), f(0)), f(255))


@njit(nogil=True, cache=True, error_model="numpy")
def _hsv_bins(retinex: Floats) -> Shorts:
    """Return [3, 128, 48]: hue, saturation and value, each from 0 to 7."""
    f = np.float32
    _stretch(retinex.reshape(-1))
    bins = np.empty((3, _PIXELS), np.int16)
    for i in range(_PIXELS):
        r, g, b = retinex[0, i], retinex[1, i], retinex[2, i]
        top = max(r, g, b)
        spread = top - min(r, g, b)
        turn = g - b if top == r else b - r + f(2) * spread if top == g else r - g + f(4) * spread
        turn += f(6) * spread if turn < 0 else f(0)
        # Each is one division of whole numbers, so a value on a bin's edge lands exactly.
        bins[0, i] = np.int32(f(8) * turn / max(f(6) * spread, f(1)))
        bins[1, i] = np.int32(min(f(8) * spread / max(top, f(1)), f(7)))
        bins[2, i] = np.int32(min(f(8) * top / f(255), f(7)))
    return bins.reshape(3, HEIGHT, WIDTH)


@njit(nogil=True, cache=True, error_model="numpy")
def _grey(pixels: Bytes) -> Shorts:
    grey = np.empty(_PIXELS, np.int16)
    for i in range(_PIXELS):
        luma = 299 * pixels[3 * i] + 587 * pixels[3 * i + 1] + 114 * pixels[3 * i + 2]
        grey[i] = np.int32(np.float32(np.int32(luma + 500)) / np.float32(1000))
    return grey.reshape(1, HEIGHT, WIDTH)


@njit(nogil=True, cache=True)
def _halve(planes: Shorts, shift: int) -> Shorts:
    """Sum each 2x2 block and divide by 2^shift, rounding down."""
    depth, height, width = planes.shape
    halved = np.empty((depth, height // 2, width // 2), np.int16)
    for c in range(depth):
        for y in range(height // 2):
            for x in range(width // 2):
                upper = planes[c, 2 * y, 2 * x] + planes[c, 2 * y, 2 * x + 1]
                lower = planes[c, 2 * y + 1, 2 * x] + planes[c, 2 * y + 1, 2 * x + 1]
                halved[c, y, x] = (upper + lower) >> shift
    return halved


@njit(nogil=True, cache=True)
def _padded(grey: Shorts) -> Floats:
    height, width = grey.shape
    padded = np.empty((height + 2 * _MARGIN, width + 2 * _MARGIN), np.float32)
    for y in range(len(padded)):
        source, target = grey[min(max(y - _MARGIN, 0), height - 1)], padded[y]
        for x in range(width):
            target[_MARGIN + x] = source[x]
        for x in range(_MARGIN):
            target[x], target[_MARGIN + width + x] = source[0], source[width - 1]
    return padded


@njit(nogil=True, cache=True)
def _siltp(padded: Floats, radius: int) -> Bytes:
    """Return codes laid out as `padded` is, but starting at the picture's first pixel."""
    f = np.float32
    stride, flat = padded.shape[1], padded.reshape(-1)
    first = _MARGIN * stride + _MARGIN
    centres, right, left = flat[first:], flat[first + radius :], flat[first - radius :]
    above, below = flat[first - radius * stride :], flat[first + radius * stride :]
    codes = np.empty(len(flat), np.uint8)
    for i in range(len(flat) - 2 * first):
        # tau = 0.3, in tenths so that the comparisons are exact.
        low, high = f(7) * centres[i], f(13) * centres[i]
        code = f(0)
        for neighbour in (below[i], left[i], above[i], right[i]):
            tenfold = f(10) * neighbour
            code = f(3) * code + (f(1) if tenfold < low else f(2) if tenfold > high else f(0))
        codes[i] = np.int32(code)
    return codes.reshape(padded.shape)


@njit(nogil=True, cache=True)
def _cells(hsv: Shorts, grey: Shorts) -> Bytes:
    """Return [rows, columns, bins]: the three histograms of each 5x5 cell, side by side."""
    padded = _padded(grey)
    near, far = _siltp(padded, RADII[0]), _siltp(padded, RADII[1])
    cells = np.zeros((grey.shape[0] // STEP, grey.shape[1] // STEP, _BINS), np.uint8)
    for y in range(len(cells) * STEP):
        row = y // STEP
        for column in range(cells.shape[1]):
            for step in range(STEP):
                x = column * STEP + step
                colour = np.uint16(hsv[0, y, x] + 8 * hsv[1, y, x] + 64 * hsv[2, y, x])
                cells[row, column, colour] += 1
                cells[row, column, COLOURS + near[y, x]] += 1
                cells[row, column, COLOURS + PATTERNS + far[y, x]] += 1
    return cells


@njit(nogil=True, cache=True)
def _count(hsv: Shorts, grey: Shorts) -> Bytes:
    maxima = np.empty(DIMENSIONS, np.uint8)
    done = 0
    for _ in range(SCALES):
        cells = _cells(hsv, grey[0])
        for row in range(len(cells) - 1):
            upper, lower, best = cells[row], cells[row + 1], np.zeros(_BINS, np.uint8)
            for x in range(len(upper) - 1):
                for b in range(_BINS):
                    window = upper[x, b] + upper[x + 1, b] + lower[x, b] + lower[x + 1, b]
                    best[b] = max(best[b], np.uint8(window))
            first = 0
            for size in (COLOURS, PATTERNS, PATTERNS):
                source, target = best[first:], maxima[first * ROWS + done * size :]
                for b in range(size):
                    target[b] = source[b]
                first += size
            done += 1
        # As in the authors' code, it is the HSV bin numbers that are averaged. Grey is only
        # summed, since SILTP ignores scale.
        hsv, grey = _halve(hsv, 2), _halve(grey, 0)
    return maxima
