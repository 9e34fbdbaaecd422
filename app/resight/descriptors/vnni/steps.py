"""What lies between two integer products, each step in one pass over [tokens, channels].

A step rounds each token to 8 bits by that token's own range, so no frame's result depends on the
others in its batch. The next step is given the product's `sums`, each token's `units` and the
product's `bias`.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32

from resight.descriptors.vnni.tiles import COLUMNS, ROWS, multiply
from resight.domain.arrays import Bytes, Floats

ZERO = 128
"""The byte that stands for 0."""

_compiled = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


@_compiled
def add(sums: Floats, units: Floats, bias: Floats, tokens: Floats) -> None:
    for row, unit in enumerate(units):
        for c in range(len(bias)):
            tokens[row, c] += sums[row, c] * unit + bias[c]


@_compiled
def normalise(
    tokens: Floats, gain: Floats, bias: Floats, eps: float, into: Bytes, units: Floats
) -> None:
    values, width = np.empty_like(bias), len(bias)
    for row in range(len(tokens)):
        mean = squares = f32(0)
        for c in range(width):
            mean += tokens[row, c]
        mean /= f32(width)
        for c in range(width):
            squares += (tokens[row, c] - mean) * (tokens[row, c] - mean)
        scale = f32(1 / np.sqrt(squares / width + eps))
        for c in range(width):
            values[c] = (tokens[row, c] - mean) * scale * gain[c] + bias[c]
        units[row] = _round(values, into[row])


@_compiled
def gelu(sums: Floats, units: Floats, bias: Floats, into: Bytes) -> None:
    values = np.empty_like(bias)
    for row, unit in enumerate(units):
        for c in range(len(bias)):
            x = sums[row, c] * unit + bias[c]
            a = abs(x)
            # 1 / 2p^4 is the normal tail to within 0.00025 (Abramowitz and Stegun, 26.2.18).
            p = f32(0.115194) + a * (f32(0.000344) + a * f32(0.019527))
            p = f32(1) + a * (f32(0.196854) + a * p)
            values[c] = (x + a - a / ((p * p) * (p * p))) * f32(0.5)
        units[row] = _round(values, into[row])


@_compiled
def attend(sums: Floats, units: Floats, bias: Floats, count: int, heads: int, into: Bytes) -> None:
    """Within each frame of `count` tokens. The sums are queries, keys and values side by side."""
    channels, rows, columns = into.shape[1], count + -count % ROWS, count + -count % COLUMNS
    width = channels // heads
    qkv, mixed = np.zeros((rows, 3 * channels), f32), np.empty((rows, channels), f32)
    # A row for each key, with every head's queries along it, so that the loops are long.
    queries, scores = np.zeros((channels, columns), f32), np.empty((rows, heads * columns), f32)
    for first in range(0, len(sums), count):
        for token in range(count):
            unit = units[first + token]
            for c in range(len(bias)):
                qkv[token, c] = sums[first + token, c] * unit + bias[c]
            for c in range(channels):
                queries[c, token] = qkv[token, c]
        for head in range(heads):
            at, own = head * width, scores[:, head * columns : (head + 1) * columns]
            multiply(qkv[:, channels + at :], queries[at : at + width], own)
        _softmax_down(scores[:count], f32(width**-0.5))
        for head in range(heads):
            at, own = head * width, scores[:, head * columns : (head + 1) * columns]
            multiply(own.T, qkv[:count, 2 * channels + at :], mixed[:, at : at + width])
        for token in range(count):
            units[first + token] = _round(mixed[token], into[first + token])


@_compiled
def _softmax_down(scores: Floats, scale: f32) -> None:
    peaks, totals = scores[0].copy(), np.zeros_like(scores[0])
    for row in range(len(scores)):
        for c in range(len(peaks)):
            peaks[c] = max(peaks[c], scores[row, c])
    for row in range(len(scores)):
        for c in range(len(peaks)):
            # `np.exp` takes one value at a time. This is a series for exp(x / 32), to the 32nd.
            y = max((scores[row, c] - peaks[c]) * scale, f32(-20)) * f32(1 / 32)
            y = f32(1) + y * (f32(1) + y * (f32(1 / 2) + y * (f32(1 / 6) + y * f32(1 / 24))))
            for _ in range(5):
                y *= y
            scores[row, c] = y
            totals[c] += y
    for row in range(len(scores)):
        for c in range(len(peaks)):
            scores[row, c] /= totals[c]


@_compiled
def _round(values: Floats, into: Bytes) -> f32:
    """Return what one step of the bytes is worth."""
    bits = f32(1e-20).view(np.int32)
    for c in range(len(values)):  # as integers, whose maximum is found many at a time
        bits = max(bits, f32(abs(values[c])).view(np.int32))
    scale = f32(127) / np.int32(bits).view(f32)
    for c in range(len(values)):
        into[c] = np.int32(np.rint(values[c] * scale)) + ZERO
    return f32(1) / scale
