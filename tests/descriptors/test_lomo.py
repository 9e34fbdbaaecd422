import numpy as np
import pytest

from resight.descriptors import lomo
from resight.media.resize import resize
from tests.reference import lomo as plain
from tests.reference.pictures import PICTURES, flat, patches

BLOCK_STARTS = [40 * 512, 40 * (512 + 81)]


@pytest.mark.parametrize("name", PICTURES)
def test_counts_match_the_transcription(name):
    colour, near, far = np.split(lomo.counts(PICTURES[name]), BLOCK_STARTS)
    plain_colour, plain_near, plain_far = plain.blocks(PICTURES[name])
    np.testing.assert_array_equal(near, plain_near)
    np.testing.assert_array_equal(far, plain_far)
    # Retinex is rounded to whole levels, so a few pixels can fall on the other side of an edge.
    assert np.abs(colour - plain_colour).sum() <= 0.005 * plain_colour.sum()


def test_descriptor_matches_the_transcription():
    descriptor = lomo.normalise(lomo.counts(patches(4)))
    assert descriptor.dtype == np.float32
    assert np.linalg.norm(descriptor - plain.lomo(patches(4))) < 0.02


def test_a_flat_grey_picture_fills_one_bin_a_row():
    colour, near, far = (b.reshape(40, -1) for b in np.split(lomo.counts(flat(90)), BLOCK_STARTS))
    mid_grey = 4 * 64
    for block, only in ((colour, mid_grey), (near, 0), (far, 0)):
        assert (block[:, only] == 100).all()
        assert block.sum() == 40 * 100


def test_a_garment_wider_than_the_surround_keeps_its_hue():
    colour = lomo.counts(flat((30, 60, 200)))[: BLOCK_STARTS[0]].reshape(40, 8, 8, 8)
    _, _, saturations, hues = np.nonzero(colour)
    assert set(hues) == {4}
    assert saturations.min() >= 4


def test_dimming_the_light_changes_little():
    bright, dim, other = (
        lomo.normalise(lomo.counts(x)) for x in (patches(5), patches(5) // 2, patches(6))
    )
    assert np.linalg.norm(bright - dim) < 0.3 * np.linalg.norm(bright - other)


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (128, 64), (500, 190)])
def test_any_size_is_resized_first(size):
    crop = resize(patches(7), *size)
    counts = lomo.counts(crop)
    assert (counts.shape, counts.dtype) == ((lomo.DIMENSIONS,), np.uint8) == ((26960,), np.uint8)
    np.testing.assert_array_equal(counts, lomo.counts(resize(crop, 128, 48)))


def test_views_and_read_only_pictures_are_accepted():
    view = patches(8)[:, ::-1, ::-1]
    frozen = view.copy()
    frozen.flags.writeable = False
    np.testing.assert_array_equal(lomo.counts(view), lomo.counts(frozen))


def test_normalise_takes_batches_of_fractional_counts():
    counts = np.random.default_rng(0).uniform(0, 100, (2, 3, lomo.DIMENSIONS)).astype(np.float32)
    logs = np.split(np.log(1 + counts[1, 2].astype(float)), BLOCK_STARTS)
    expected = np.concatenate([block / np.linalg.norm(block) for block in logs])
    np.testing.assert_allclose(lomo.normalise(counts)[1, 2], expected, rtol=1e-4)
