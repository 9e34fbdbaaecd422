"""What every metric promises, whatever it is given."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from resight.domain.errors import InvalidInputError
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import Kissme
from resight.matching.metrics.named import metric_named
from tests.reference.metrics import people

learned = pytest.mark.parametrize("name", ["kissme", "kissme-paper", "xqda", "lfda", "mirror-kmfa"])


def scaled(samples, factor):
    return replace(samples, vectors=samples.vectors * np.float32(factor))


def rank_one(transform, samples):
    embeddings = transform.transform(samples.vectors, samples.cameras)
    assert embeddings.dtype == np.float32
    assert np.isfinite(embeddings).all()
    distances = cdist(embeddings, embeddings)
    np.fill_diagonal(distances, np.inf)
    nearest = samples.people[distances.argmin(1)]
    has_match = (samples.people[:, None] == samples.people).sum(1) > 1
    return (nearest == samples.people)[has_match].mean()


EASY = {"dimensions": 80, "noise": 0.05}
AWKWARD = {
    "two people": people(0, count=2, shots=2, **EASY),
    "one pair and one stranger": people(1, count=2, shots=2, **EASY)[np.arange(3)],
    "one camera": people(2, cameras=1, **EASY),
    "a camera for every sample": people(3, count=5, shots=2, cameras=10, **EASY),
    "copies only": people(4, dimensions=80, noise=0),
    "every sample twice": people(5, **EASY)[np.tile(np.arange(48), 2)],
    "one dimension": people(6, count=3, dimensions=1, noise=0.001),
    "tiny values": scaled(people(7, **EASY), 1e-6),
    "huge values": scaled(people(8, **EASY), 1e6),
}
HOPELESS = {
    "no samples": ("too_few_people", people(0)[np.arange(0)]),
    "one person": ("too_few_people", people(0, count=1)),
    "no one twice": ("too_few_people", people(0, shots=1)),
    "all alike": ("no_variation", scaled(people(0), 0)),
    "not a number": ("not_finite", scaled(people(0), np.nan)),
}


@learned
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_samples_still_give_a_usable_metric(name, case):
    assert rank_one(metric_named(name).fit(AWKWARD[case]), AWKWARD[case]) == 1


@learned
@pytest.mark.parametrize("case", HOPELESS)
def test_hopeless_samples_give_a_reason(name, case):
    code, samples = HOPELESS[case]
    with pytest.raises(InvalidInputError) as raised:
        metric_named(name).fit(samples)
    assert raised.value.code == code


@pytest.mark.parametrize("name", ["kissme", "xqda"])
def test_labels_that_separate_no_one_give_a_reason(name):
    vectors = np.float32([[0], [1], [0], [1]])
    samples = Labelled(vectors, np.array([0, 0, 1, 1]), np.zeros(4, np.int64))
    with pytest.raises(InvalidInputError, match="separate no one"):
        metric_named(name).fit(samples)


@learned
def test_learning_beats_plain_distance_on_new_people(name):
    samples = people(9, count=90, shots=2, dimensions=10, noise=0.1)
    samples.vectors[:, :2] += np.random.default_rng(0).normal(0, 4, (180, 2))
    training, held = samples[samples.people < 400], samples[samples.people >= 400]
    baseline = rank_one(metric_named("l2").fit(training), held)
    assert rank_one(metric_named(name).fit(training), held) > 2 * baseline > 0


@pytest.mark.parametrize(
    ("name", "expected"), [("l1", [3, -4]), ("l2", [3, -4]), ("cosine", [0.6, -0.8])]
)
def test_plain_metrics_need_no_samples(name, expected):
    transform = metric_named(name).fit(people(0)[np.arange(0)])
    found = transform.transform(np.float32([[3, -4], [0, 0]]))
    np.testing.assert_allclose(found, [expected, [0, 0]], rtol=1e-6)


def test_the_papers_kissme_reduces_to_100_first():
    assert metric_named("kissme-paper") == Kissme(components=100)
    assert metric_named("kissme-paper", 40) == metric_named("kissme", 40) == Kissme(components=40)


@pytest.mark.parametrize(("name", "components"), [("lmnn", None), ("xqda", 0)])
def test_bad_choices_are_refused(name, components):
    with pytest.raises(InvalidInputError):
        metric_named(name, components)
