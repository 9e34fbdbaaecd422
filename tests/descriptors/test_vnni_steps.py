"""The compiled steps beside torch's own layers. They run on any CPU."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from resight.descriptors.network.dinov2 import CHANNELS, HEADS, Attention
from resight.descriptors.vnni import steps
from resight.descriptors.vnni.tiles import multiply

seeds, spreads = st.integers(0, 2**32), st.sampled_from([0, 0.01, 1, 8])


def product(seed, rows, columns, spread):
    """A product's sums, units and bias, and the values that they stand for."""
    rng = np.random.default_rng(seed)
    sums = spread * rng.standard_normal((rows, columns), np.float32)
    units, bias = rng.random(rows, np.float32), spread * rng.random(columns, np.float32)
    return (sums, units, bias), torch.from_numpy(sums * units[:, None] + bias)


def assert_rounded(rounded, units, expected, slack):
    """To within half a step, with the steps as small as 8 bits allow."""
    peaks = expected.abs().amax(1).numpy()
    np.testing.assert_allclose(127 * units, peaks, atol=slack)
    gaps = abs((rounded - np.float32(steps.ZERO)) * units[:, None] - expected.numpy())
    assert (gaps <= units[:, None] / 2 + slack).all()


@given(seeds, spreads)
def test_adding_and_normalising(seed, spread):
    made, values = product(seed, 5, 100, spread)
    tokens, into, (_, units, bias) = np.ones((5, 100), np.float32), np.empty((5, 100), "u1"), made
    steps.add(*made, tokens)
    np.testing.assert_allclose(tokens, 1 + values, atol=1e-5)
    steps.normalise(tokens, gain := 1 + bias, bias, 1e-6, into, units)
    expected = functional.layer_norm(torch.from_numpy(tokens), [100], eps=1e-6)
    assert_rounded(into, units, expected * torch.tensor(gain) + torch.tensor(bias), 1e-3)


@given(seeds, spreads)
def test_gelu(seed, spread):
    made, values = product(seed, 5, 100, spread)
    steps.gelu(*made, into := np.empty((5, 100), np.uint8))
    assert_rounded(into, made[1], functional.gelu(values), 1e-3)


@given(seeds, spreads, st.sampled_from([1, 16, 37, 65]))
def test_attention_within_each_frame(seed, spread, count):
    made, values = product(seed, 2 * count, 3 * CHANNELS, spread)
    steps.attend(*made, count, HEADS, into := np.empty((2 * count, CHANNELS), np.uint8))
    expected = Attention()(values.view(2, count, -1)).flatten(0, 1)
    assert_rounded(into, made[1], expected, 1e-9 + 1e-3 * spread)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([(8, 3), (3, 20), (8, 20)], "whole tiles"),
        ([(8, 3), (3, 16), (16, 16)], "whole tiles"),
        ([(8, 2), (3, 16), (8, 16)], "too few columns"),
        ([(8, 3), (3, 16), (8, 32)], "too few columns"),
    ],
)
def test_a_product_never_reaches_outside_its_arrays(shapes, cause):
    with pytest.raises(ValueError, match=cause):
        multiply(*(np.zeros(shape, np.float32) for shape in shapes))
