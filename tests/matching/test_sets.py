import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.matching.sets import Sets, distance_matrix, set_distances


def d_min(xs, ys, order):
    """Equation 1 of the walking-cycle paper."""
    return min(np.linalg.norm(x - y, order) for x in xs for y in ys)


def d_avg(xs, ys, order):
    """Equation 2."""
    forward = sum(min(np.linalg.norm(x - y, order) for y in ys) for x in xs)
    backward = sum(min(np.linalg.norm(x - y, order) for x in xs) for y in ys)
    return forward / (2 * len(xs)) + backward / (2 * len(ys))


@st.composite
def some_sets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    dimensions = draw(st.integers(1, 130))
    # Far from the origin, a distance taken from dot products would cancel to noise.
    centre = draw(st.sampled_from([0, 1000]))
    sizes = draw(st.lists(st.integers(1, 6), min_size=1, max_size=4))
    return [rng.normal(centre, 1, (size, dimensions)).astype(np.float32) for size in sizes]


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("equation", [d_min, d_avg])
@given(some_sets())
def test_distances_match_the_equations(equation, order, sets):
    found = distance_matrix(Sets.of(sets), Sets.of(sets), equation.__name__, l1=order == 1)
    expected = [[equation(x.astype(float), y.astype(float), order) for y in sets] for x in sets]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_distances_by_hand():
    probe, sets = np.float32([[0, 0]]), Sets.of([np.float32([[3, 4], [6, 8]])])
    assert set_distances(probe, sets, "d_min") == [5]
    assert set_distances(probe, sets, "d_avg") == [5 / 2 + (5 + 10) / 4]
    assert set_distances(probe, sets, "d_avg", l1=True) == [7 / 2 + (7 + 14) / 4]


@given(some_sets())
def test_a_subset_has_the_means_and_distances_of_its_members(sets):
    chosen = np.array([len(sets) - 1, 0])
    whole = Sets.of(sets)
    subset = whole.subset(chosen)
    means = [sets[i].mean(0, dtype=float) for i in chosen]
    np.testing.assert_allclose(subset.means(), means, rtol=1e-5, atol=1e-5)
    assert list(set_distances(sets[0], subset)) == list(set_distances(sets[0], whole)[chosen])


def test_a_probe_of_another_size_is_refused():
    with pytest.raises(ValueError, match="3 dimensions against 2"):
        set_distances(np.zeros((1, 3), np.float32), Sets.of([np.zeros((1, 2), np.float32)]))
