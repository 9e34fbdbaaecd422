import numpy as np
import pytest

from resight.matching.pca import Components, pca
from resight.matching.projection import Projection
from tests.reference.metrics import principal_axes

shapes = pytest.mark.parametrize("shape", [(40, 8), (8, 40)], ids=["tall", "wide"])


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@shapes
def test_pca_matches_the_singular_value_decomposition(shape):
    vectors = normal(0, *shape) + 5
    projection, axes = pca(vectors, 5), principal_axes(vectors, 5)
    np.testing.assert_allclose(np.abs(axes.T @ projection.matrix), np.eye(5), atol=1e-4)
    np.testing.assert_allclose(projection.transform(vectors).mean(0), 0, atol=1e-4)


@shapes
@pytest.mark.parametrize("components", [None, 100])
def test_pca_stops_at_the_rank(shape, components):
    vectors = normal(1, shape[0], 3) @ normal(2, 3, shape[1])
    assert pca(vectors, components).matrix.shape == (shape[1], 3)


@shapes
def test_pca_folds_in_a_map_learned_from_the_reduced_samples(shape):
    vectors, second = normal(3, *shape) + 2, Projection(normal(4, 5, 2), normal(5, 2), True)
    reduced = pca(vectors, 5).transform(vectors)

    def learn(given):
        np.testing.assert_allclose(given, reduced, atol=1e-4)
        return second

    folded = pca(vectors, 5, learn)
    np.testing.assert_allclose(folded.transform(vectors), second.transform(reduced), atol=1e-4)


@shapes
def test_the_pca_of_some_samples_can_be_taken_from_the_coordinates_of_all(shape):
    vectors = normal(6, *shape) + 3
    points = Components.of(vectors).coordinates()
    direct, quick = (pca(rows[:6], 3).transform(rows) for rows in (vectors, points))
    np.testing.assert_allclose(quick @ quick.T, direct @ direct.T, atol=1e-3)


@pytest.mark.parametrize(("normalised", "expected"), [(False, [3, 4]), (True, [0.6, 0.8])])
def test_transform_by_hand(normalised, expected):
    projection = Projection(np.float32([[2, 0], [1, 3]]), np.float32([1, 2]), normalised)
    np.testing.assert_allclose(projection.transform(np.float32([[1, 2]])), [expected], rtol=1e-6)


def test_then_is_one_map_after_the_other():
    first = Projection(normal(0, 6, 4), normal(1, 4))
    second = Projection(normal(2, 4, 3), normal(3, 3), normalised=True)
    vectors = normal(4, 5, 6)
    expected = second.transform(first.transform(vectors))
    np.testing.assert_allclose(first.then(second).transform(vectors), expected, atol=1e-5)


@pytest.mark.parametrize("normalised", [False, True])
def test_round_trip_through_bytes(normalised):
    # Neither array is contiguous, as with those that come out of an eigensolver.
    original = Projection(normal(0, 3, 6).T, normal(1, 6)[::2], normalised)
    copy = Projection.from_bytes(original.to_bytes())
    np.testing.assert_array_equal(copy.matrix, original.matrix)
    np.testing.assert_array_equal(copy.offset, original.offset)
    assert copy.normalised is normalised
