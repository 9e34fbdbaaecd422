import numpy as np
import pytest

from resight.descriptors.elf16 import PRESETS, Elf16
from resight.media.resize import resize
from tests.reference.elf16 import elf16 as plain
from tests.reference.pictures import PICTURES, flat, patches


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize("preset", PRESETS)
def test_matches_the_transcription(preset, name):
    gaps = np.abs(PRESETS[preset](PICTURES[name]) - plain(PICTURES[name], preset))
    # In float32 the odd pixel falls in the next bin, and a stripe has at least 336 pixels.
    assert gaps.max() < 1.5 / 336
    assert (gaps > 1e-6).mean() < 0.005


@pytest.mark.parametrize(("preset", "dimensions"), [("released", 8064), ("paper", 16 * 47 * 16)])
@pytest.mark.parametrize("size", [(1, 1), (128, 48), (7, 300), (500, 190)])
def test_any_size_gives_histograms_that_sum_to_one(preset, dimensions, size):
    descriptor = PRESETS[preset](resize(patches(0), *size))
    assert descriptor.dtype == np.float32
    assert len(descriptor) == PRESETS[preset].dimensions == dimensions
    np.testing.assert_allclose(descriptor.reshape(-1, 16).sum(1), 1, atol=1e-6)


def test_a_flat_picture_has_one_colour_and_no_texture():
    histograms = PRESETS["released"](flat((255, 0, 100))).reshape(18, 28, 16)
    assert (histograms[:, [0, 1, 2], [15, 0, 6]] == 1).all()
    assert (histograms[:, 12:, 0] == 1).all()


def test_stripes_run_from_top_to_bottom():
    picture = flat(0)
    picture[:32, :, 0] = 255
    histograms = Elf16(stripes=2, colours=("R",), gabor=())(picture).reshape(2, 16)
    np.testing.assert_array_equal(histograms[:, [0, 15]], [[0.5, 0.5], [1, 0]])
