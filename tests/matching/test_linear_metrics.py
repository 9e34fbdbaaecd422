from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.matching.metrics.kissme import Kissme
from resight.matching.metrics.lfda import Lfda
from resight.matching.metrics.pairs import pair_covariances
from resight.matching.metrics.xqda import Xqda
from resight.matching.projection import unit_length
from tests.reference import metrics as plain
from tests.reference.metrics import assert_same_distances, people, squared_distances, uneven

PROBES = np.random.default_rng(0).normal(size=(8, 60)).astype(np.float32)


def labelled(cameras=(1, 2, 3), dimensions=(6, 60)):
    """Sixty dimensions are more than there are samples, and six are fewer."""
    return st.builds(
        people,
        seed=st.integers(0, 10**6),
        count=st.integers(6, 10),
        shots=st.integers(3, 5),
        cameras=st.sampled_from(cameras),
        dimensions=st.sampled_from(dimensions),
    ).map(uneven)


def assert_is_metric(projection, matrix):
    probes = PROBES[:, : len(matrix)]
    assert_same_distances(projection.transform(probes), squared_distances(probes, matrix))


@given(labelled())
def test_pair_covariances_match_a_list_of_pairs(samples):
    expected = plain.covariances(samples.vectors.astype(float), samples.people, samples.cameras)
    np.testing.assert_allclose(pair_covariances(samples), expected, atol=1e-9)


def test_pairs_stay_inside_cameras_when_no_one_crosses():
    samples = people(0)
    apart = replace(samples, cameras=samples.people % 2)
    expected = plain.covariances(samples.vectors.astype(float), samples.people, 0 * samples.people)
    np.testing.assert_allclose(pair_covariances(apart), expected, atol=1e-9)


@pytest.mark.parametrize("cameras", [(1,), (2, 3)], ids=["one camera", "across cameras"])
@pytest.mark.parametrize("components", [None, 4], ids=["every component", "the paper's order"])
@given(data=st.data(), shrinkage=st.sampled_from([0.1, 1.0]), novelty=st.sampled_from([0, 10]))
def test_kissme_matches_the_transcription(cameras, components, data, shrinkage, novelty):
    samples = data.draw(labelled(cameras))
    projection = Kissme(components, shrinkage=shrinkage, novelty=novelty).fit(samples)
    assert_is_metric(projection, plain.kissme(samples, components, shrinkage, novelty))


def test_kissme_without_shrinkage_is_the_difference_of_inverses():
    samples = people(1, count=30, noise=0.2)
    same, different = plain.covariances(
        samples.vectors.astype(float), samples.people, samples.cameras
    )
    matrix = np.linalg.inv(same) - np.linalg.inv(different)
    assert_is_metric(Kissme(shrinkage=0).fit(samples), matrix)


@given(labelled(cameras=(2,)))
def test_xqda_on_unit_vectors_is_the_authors_on_vectors_of_length_root_three(samples):
    unit = replace(samples, vectors=unit_length(samples.vectors))
    authors = plain.xqda(replace(unit, vectors=np.sqrt(3) * unit.vectors))
    assert_is_metric(Xqda().fit(unit), 3 * authors)


@given(labelled(dimensions=(6,)), st.sampled_from([1, 2, 7]))
def test_lfda_matches_the_transcription(samples, neighbours):
    projection = Lfda(dimensions=3, neighbours=neighbours).fit(samples)
    assert_is_metric(projection, plain.lfda(samples, 3, neighbours))


@pytest.mark.parametrize("metric", [Kissme, Xqda, Lfda])
def test_dimensions_keep_the_strongest_directions(metric):
    samples = people(2, dimensions=20)
    every, few = (metric(dimensions=d).fit(samples).transform(samples.vectors) for d in (None, 3))
    assert every.shape[1] > 3
    np.testing.assert_allclose(np.abs(few), np.abs(every[:, :3]), atol=1e-3)


@pytest.mark.parametrize("metric", [Kissme, Xqda, Lfda])
def test_components_confine_the_map_to_the_principal_subspace(metric):
    samples = people(3, dimensions=20)
    axes, matrix = plain.principal_axes(samples.vectors, 4), metric(4).fit(samples).matrix
    np.testing.assert_allclose(axes @ axes.T @ matrix, matrix, atol=1e-4)
