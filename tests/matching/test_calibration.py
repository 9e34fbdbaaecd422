import numpy as np
import pytest

from resight.matching.calibration import NEIGHBOURS, Calibration
from resight.matching.projection import unit_length

DIMENSIONS = 40


def sightings(rng, people, noise=0.4):
    return unit_length(people + noise * unit_length(rng.normal(size=people.shape)))


def crowd(rng, count):
    return unit_length(rng.normal(size=(count, DIMENSIONS)))


def judge(calibration, probe, gallery):
    best = np.argsort(-gallery @ probe)[:NEIGHBOURS]
    return best[0], calibration.judge(
        probe[None], gallery[best], np.full(len(best), -1), len(gallery)
    )


@pytest.fixture(scope="module")
def calibration():
    return Calibration.fit(crowd(np.random.default_rng(0), 256), np.full(256, -1))


@pytest.mark.parametrize(
    ("people", "repeats"), [(1, 1), (5, 1), (30, 1), (3000, 1), (30, 5), (2, 100)]
)
def test_strangers_stay_within_the_rate_and_known_people_are_found(calibration, people, repeats):
    rng = np.random.default_rng(people)
    chances, found = [], []
    for _ in range(30):
        known = crowd(rng, people)
        gallery = sightings(rng, np.repeat(known, repeats, axis=0))
        chances += [
            judge(calibration, probe, gallery)[1].false_match_chance for probe in crowd(rng, 20)
        ]
        best, verdict = judge(calibration, sightings(rng, known[:1])[0], gallery)
        found.append(
            best < repeats and verdict.false_match_chance < 0.05 and verdict.probabilities[0] > 0.5
        )
    for rate in (0.05, 0.2):
        assert np.mean(np.array(chances) <= rate) <= rate + 0.035
    assert np.mean(found) > 0.9
    if repeats == 1:
        assert np.mean(np.array(chances) <= 0.2) > 0.04


def test_the_same_distance_means_less_in_a_larger_gallery(calibration):
    rng = np.random.default_rng(1)
    person, others = crowd(rng, 1), crowd(rng, 5000)
    probe = sightings(rng, person, noise=1.0)[0]
    small, large = (
        judge(calibration, probe, np.vstack([person, others[:n]]))[1] for n in (10, 5000)
    )
    assert small.false_match_chance < large.false_match_chance / 2
    assert small.probabilities[0] > large.probabilities[0]


def test_probabilities_fall_with_rank_and_distinct_people_share_at_most_one(calibration):
    rng = np.random.default_rng(2)
    gallery = crowd(rng, 50)
    for probe in (gallery[0], -gallery[0], *crowd(rng, 20)):
        probabilities = judge(calibration, probe, gallery)[1].probabilities
        assert (np.diff(probabilities) <= 0).all()
        assert 0 < probabilities.sum() <= 1


def test_one_person_with_most_of_the_tracklets_does_not_sway_the_fit(calibration):
    rng = np.random.default_rng(3)
    regular = sightings(rng, np.repeat(crowd(rng, 1), 200, axis=0), noise=0.3)
    fitted = Calibration.fit(np.vstack([regular, crowd(rng, 56)]), np.full(256, -1))
    assert fitted.people == pytest.approx(57, abs=1)
    assert fitted.near == pytest.approx(calibration.near, rel=0.03)
    assert Calibration.fit(regular[:1], np.array([-1])) == Calibration()
