import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.domain.search import Query
from resight.index.set_index import SetIndex
from resight.matching.sets import Sets, set_distances
from tests.sets import Stored, put


def index_of(*sets):
    index = SetIndex(sets[0].shape[1])
    for key, one in enumerate(sets):
        put(index, {key: Stored(np.float32(one), None, None, 0)})
    return index


@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 3, 8, 101]),
    st.sampled_from([1e-12, 1, 1e8]),
    st.sampled_from([0, 1e3]),
    st.sampled_from(["d_avg", "d_min"]),
)
def test_distances_are_those_of_float32_at_any_scale_and_place(seed, width, scale, shift, distance):
    rng = np.random.default_rng(seed)
    probe, *sets = (
        np.float32(scale * (shift + rng.normal(size=(rng.integers(1, 9), width)))) for _ in range(9)
    )
    hits = index_of(*sets).search(probe, Query(distance=distance))
    expected = set_distances(probe, Sets.of(sets), distance)[hits.keys]
    np.testing.assert_allclose(hits.distances, expected, rtol=1e-4, atol=3e-4 * scale)


def test_a_set_is_at_no_distance_from_itself():
    vectors = np.random.default_rng(0).normal(size=(7, 33)).astype(np.float32)
    assert index_of(vectors).search(vectors, Query()).distances.tolist() == [0]


def test_whole_numbers_and_repeats_are_kept_exactly():
    vectors = np.float32([[3, -4, 0], [255, 17, -30_000], [3, -4, 0], [0, 0, 0], [0, 0, 0]])
    np.testing.assert_array_equal(index_of(vectors).vectors_of(0), vectors)


@pytest.mark.parametrize("place", [0, 2])
def test_one_vast_vector_does_not_blur_the_others_of_its_set(place):
    vectors = np.random.default_rng(1).normal(size=(3, 5)).astype(np.float32)
    vectors[place] *= 1e11
    np.testing.assert_allclose(index_of(vectors).vectors_of(0), vectors, rtol=1e-3, atol=1e-4)


def test_sets_are_whole_across_blocks_and_in_parts():
    rng = np.random.default_rng(2)
    sets = [rng.integers(-99, 99, (rng.integers(1, 1000), 512)) for _ in range(30)]
    packed = index_of(*sets).table.rows.sets
    firsts, parts = zip(*packed.in_parts(), strict=True)
    assert len(packed.blocks.firsts) > 4
    assert list(firsts) == [0, *np.cumsum([len(part) for part in parts])[:-1]] != [0]
    np.testing.assert_array_equal(np.vstack([part.vectors for part in parts]), np.vstack(sets))
