"""LOMO, transcribed from its definition in float64. Pictures are [128, 48, 3] uint8, RGB."""

import numpy as np
from scipy.ndimage import gaussian_filter

TIE = 1e-9
"""Whole-number pixels often fall exactly on a threshold, and rounding must not decide those."""


def retinex(picture):
    image = picture + 1.0
    surrounds = [gaussian_filter(image.mean(2), sigma) for sigma in (5, 20)]
    reflectance = np.mean([np.log(image / surround[..., None]) for surround in surrounds], axis=0)
    mean, deviation = reflectance.mean(), reflectance.std()
    if deviation < 1e-6:
        return np.full(picture.shape, 128.0)
    low, high = mean - 2 * deviation, mean + 2 * deviation
    return np.round(255 * np.clip((reflectance - low) / (high - low), 0, 1))


def hsv(rgb):
    """As MATLAB has it: every channel, in and out, runs from 0 to 1."""
    r, g, b = np.moveaxis(rgb, -1, 0)
    value = rgb.max(-1)
    spread = value - rgb.min(-1)
    divisor = np.where(spread > 0, spread, 1)
    sixths = np.select(
        [value == r, value == g], [(g - b) / divisor, 2 + (b - r) / divisor], 4 + (r - g) / divisor
    )
    return np.dstack([sixths / 6 % 1, spread / np.where(value > 0, value, 1), value])


def siltp(grey, radius, tau=0.3):
    height, width = grey.shape
    padded = np.pad(grey, radius, mode="edge")
    codes = np.zeros(grey.shape)
    for digit, (dy, dx) in enumerate([(0, 1), (-1, 0), (0, -1), (1, 0)]):
        top, left = radius * (1 + dy), radius * (1 + dx)
        neighbour = padded[top : top + height, left : left + width]
        darker = neighbour < (1 - tau) * grey - TIE
        brighter = neighbour > (1 + tau) * grey + TIE
        codes += 3**digit * (darker + 2 * brighter)
    return codes


def halve(image):
    return (image[::2, ::2] + image[::2, 1::2] + image[1::2, ::2] + image[1::2, 1::2]) / 4


def row_maxima(codes, bins):
    height, width = codes.shape
    rows = []
    for top in range(0, height - 9, 5):
        windows = [codes[top : top + 10, left : left + 10] for left in range(0, width - 9, 5)]
        histograms = [np.histogram(window, bins, (0, bins))[0] for window in windows]
        rows.append(np.max(histograms, axis=0))
    return np.concatenate(rows)


def blocks(picture):
    """Return the counts of colours, of SILTP at radius 3 and of SILTP at radius 5."""
    levels = np.minimum(np.floor(8 * hsv(retinex(picture) / 255) + TIE), 7)
    grey = np.floor(picture @ [0.299, 0.587, 0.114] + 0.5 + TIE)
    colour, near, far = [], [], []
    for _ in range(3):
        colour.append(row_maxima(levels @ [1, 8, 64], 512))
        near.append(row_maxima(siltp(grey, 3), 81))
        far.append(row_maxima(siltp(grey, 5), 81))
        levels, grey = np.floor(halve(levels)), halve(grey)
    return [np.concatenate(block) for block in (colour, near, far)]


def lomo(picture):
    logs = [np.log(1 + block) for block in blocks(picture)]
    return np.concatenate([block / np.linalg.norm(block) for block in logs])
