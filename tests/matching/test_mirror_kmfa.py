from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from resight.domain.errors import InvalidInputError
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.mirror_kmfa import MOST_SAMPLES, MirrorKmfa, chi_square
from tests.reference import metrics as plain
from tests.reference.metrics import assert_same_distances, people, uneven


def positive(samples):
    return replace(samples, vectors=np.exp(samples.vectors / 2))


def test_chi_square_by_hand():
    first, second = np.float32([[1, 0, 3]]), np.float32([[3, 0, 1], [0, 0, 0]])
    np.testing.assert_allclose(chi_square(first, second), [[4 / 4 + 4 / 4, 1 + 3]])


def test_signed_values_are_split_into_positive_and_negative_parts():
    signed = np.random.default_rng(0).normal(size=(19, 37)).astype(np.float32)
    parts = np.hstack([np.maximum(signed, 0), np.maximum(-signed, 0)]) + 1e-12
    np.testing.assert_allclose(chi_square(signed), plain.chi_square(parts, parts), rtol=1e-5)


def test_chi_square_refuses_descriptors_of_another_size():
    with pytest.raises(ValueError, match="3 dimensions against 2"):
        chi_square(np.ones((1, 3), np.float32), np.ones((1, 2), np.float32))


@pytest.mark.parametrize("r", [0.0, 0.4, 1.0])
def test_matches_the_transcription(r):
    samples, probes = positive(uneven(people(1, shots=5))), positive(people(2, count=3))
    metric = MirrorKmfa(dimensions=5, r_values=(r,), within_neighbours=2, between_neighbours=6)
    expected = plain.mirror_kmfa(samples, probes, r, dimensions=5, within=2, between=6)
    embeddings = metric.fit(samples).transform(probes.vectors, probes.cameras)
    assert_same_distances(embeddings, pdist(expected, "sqeuclidean"))


def test_cross_validation_gives_cameras_their_own_maps_when_they_disagree():
    samples = people(3, count=120, shots=2, dimensions=4, noise=0.05)
    samples.vectors[samples.cameras > 0] *= -1
    fitted = MirrorKmfa(dimensions=6).fit(samples[samples.people < 600])
    held = samples[samples.people >= 600]
    a, b = held[held.cameras < 0], held[held.cameras > 0]
    distances = cdist(*(fitted.transform(x.vectors, x.cameras) for x in (a, b)))
    assert fitted.r > 0
    assert (b.people[distances.argmin(1)] == a.people).mean() > 0.5


def test_an_unknown_camera_takes_the_mean_of_the_cameras_maps():
    samples = people(4, cameras=3)
    fitted = MirrorKmfa(r_values=(0.5,)).fit(samples)
    probe = samples.vectors[:1]
    known = [fitted.transform(probe, np.array([camera])) for camera in np.unique(samples.cameras)]
    assert not np.allclose(known[0], known[1], atol=1e-3)
    for cameras in (None, np.array([99])):
        np.testing.assert_allclose(fitted.transform(probe, cameras), np.mean(known, 0), atol=1e-4)


def test_too_many_samples_are_refused():
    labels = np.arange(MOST_SAMPLES + 1) % 2
    with pytest.raises(InvalidInputError, match="at most"):
        MirrorKmfa().fit(Labelled(np.ones((len(labels), 1), np.float32), labels, labels))
