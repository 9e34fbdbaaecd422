"""ELF16, transcribed from its definition in float64. Pictures are [128, 48, 3] uint8, RGB."""

import numpy as np
from scipy.ndimage import convolve

from tests.reference.lomo import hsv

RELEASED_COLOURS = ["R", "G", "B", "H", "S", "a", "b", "Y", "Cb", "Cr", "I", "Q"]
SCHMID_TAUS = {2: [1], 4: [1, 2], 6: [1, 2, 3], 8: [1, 2, 3], 10: [1, 2, 3, 4]}
TIE = 1e-3
"""A value this share of a bin below an edge counts as above it."""


def chroma(values, step):
    """Sixteen bins of this width, with zero in the middle of the ninth."""
    return values, -8.5 * step, 7.5 * step


def colour_channels(picture):
    """Return {name: (values, lowest, highest)}."""
    r, g, b = np.moveaxis(picture.astype(float), -1, 0)
    rgb = picture / 255
    hue, saturation, value = np.moveaxis(hsv(rgb), -1, 0)
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    srgb = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    xyz = np.moveaxis(linear @ np.transpose(srgb) / [0.9505, 1, 1.089], -1, 0)
    fx, fy, fz = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return {
        "R": (r, 0, 256),
        "G": (g, 0, 256),
        "B": (b, 0, 256),
        "H": (hue, 0, 1),
        "S": (saturation, 0, 1),
        "V": (255 * value, 0, 256),
        "L": (116 * fy - 16, 0, 100),
        "a": chroma(500 * (fx - fy), 4),
        "b": chroma(200 * (fy - fz), 4),
        "Y": (0.299 * r + 0.587 * g + 0.114 * b, 0, 256),
        "Cb": chroma(-0.168736 * r - 0.331264 * g + 0.5 * b, 4),
        "Cr": chroma(0.5 * r - 0.418688 * g - 0.081312 * b, 5),
        "I": chroma(0.596 * r - 0.274 * g - 0.322 * b, 7),
        "Q": chroma(0.211 * r - 0.523 * g + 0.312 * b, 3),
        "CIE-X": (xyz[0], 0, 1),
        "CIE-Y": (xyz[1], 0, 1),
        "CIE-Z": (xyz[2], 0, 1),
    }


def gabor_filters():
    y, x = np.mgrid[-5:6, -5:6]
    for gamma, sigma in [(0.3, 2), (0.4, 1)]:
        for wavelength in (4, 8):
            for theta in np.arange(4) * np.pi / 4:
                u = x * np.cos(theta) + y * np.sin(theta)
                v = -x * np.sin(theta) + y * np.cos(theta)
                envelope = np.exp(-(u**2 + gamma**2 * v**2) / (2 * sigma**2))
                yield envelope * np.cos(2 * np.pi * u / wavelength)


def schmid_filters():
    r = np.hypot(*np.mgrid[-5:6, -5:6])
    for sigma, taus in SCHMID_TAUS.items():
        for tau in taus:
            yield np.cos(np.pi * tau * r / sigma) * np.exp(-(r**2) / (2 * sigma**2))


def texture_channel(grey, kernel):
    kernel = kernel - kernel.mean()
    response = convolve(grey, kernel / np.abs(kernel).sum(), mode="nearest")
    return np.sqrt(np.abs(response)), 0, np.sqrt(32)


def lbp_channel(grey):
    padded = np.pad(grey, 1, mode="edge")
    neighbours = [padded[1:-1, 2:], padded[:-2, 1:-1], padded[1:-1, :-2], padded[2:, 1:-1]]
    return sum(2**bit * (other >= grey - 1e-9) for bit, other in enumerate(neighbours)), 0, 16


def elf16(picture, preset="released"):
    colours = colour_channels(picture)
    grey = colours["Y"][0]
    gabor = [texture_channel(grey, kernel) for kernel in gabor_filters()]
    if preset == "released":
        stripes, channels = 18, [colours[name] for name in RELEASED_COLOURS] + gabor
    else:
        schmid = [texture_channel(grey, kernel) for kernel in schmid_filters()]
        stripes, channels = 16, [*colours.values(), *gabor, *schmid, lbp_channel(grey)]
    histograms = []
    for stripe in range(stripes):
        rows = slice(stripe * 128 // stripes, (stripe + 1) * 128 // stripes)
        for values, low, high in channels:
            inside = np.clip(values[rows] + TIE * (high - low) / 16, low, high)
            counts = np.histogram(inside, 16, (low, high))[0]
            histograms.append(counts / counts.sum())
    return np.concatenate(histograms)
