from dataclasses import replace

import numpy as np
import pytest

from resight.matching.calibration import Calibration
from resight.matching.projection import unit_length
from resight.matching.reliability import Fold, fit_reliability
from resight.matching.sets import Sets

DIMENSIONS = 40


def sightings(rng, people, noise=0.4):
    return unit_length(people + noise * unit_length(rng.normal(size=people.shape)))


def crowd(rng, count):
    return unit_length(rng.normal(size=(count, DIMENSIONS)))


def judge(calibration, probe, gallery):
    order = np.argsort(-gallery @ probe)
    ranked = Sets.packed(gallery, np.ones_like(order)).subset(order)
    return order[0], calibration.judge_among(probe[None], ranked, np.full(len(order), -1))


@pytest.fixture(scope="module")
def calibration():
    """These crowds have no cameras, so a probe is like any other of their tracklets."""
    return Calibration.fit(crowd(np.random.default_rng(0), 256), np.full(256, -1)).within_a_camera()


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
        assert np.mean(np.array(chances) <= rate) <= 1.3 * rate + 0.015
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


def test_sightings_of_one_person_do_not_compete(calibration):
    rng = np.random.default_rng(4)
    person = crowd(rng, 1)
    gallery = np.vstack([sightings(rng, np.repeat(person, 3, axis=0)), crowd(rng, 50)])
    assert judge(calibration, sightings(rng, person)[0], gallery)[1].probabilities[:3].min() > 0.95


@pytest.mark.parametrize("look_alikes", [False, True])
def test_labels_bring_strangers_to_the_rate(calibration, look_alikes):
    rng = np.random.default_rng(5)

    def site(count):
        people = crowd(rng, count)
        if look_alikes:  # a fifth of them dress much as another does
            people[::5] = sightings(rng, people[1::5], noise=1.0)
        return people

    def fold():
        vectors = np.vstack([sightings(rng, people := site(100), 0.7), sightings(rng, people, 0.7)])
        sets = Sets.packed(vectors, np.ones(200, np.int64))
        return Fold(sets, np.arange(200) % 100, np.arange(200) // 100)

    def matched(one):
        rng = np.random.default_rng(6)
        galleries = [sightings(rng, people, 0.7) for people in trials]
        return np.mean(
            [
                judge(one, probe, np.delete(gallery, own, 0))[1].false_match_chance <= 0.05
                for people, gallery in zip(trials, galleries, strict=True)
                for own, probe in enumerate(sightings(rng, people, 0.7))
            ]
        )

    trials, folds = [site(100) for _ in range(6)], [fold() for _ in range(3)]
    fitted = replace(
        Calibration.fit(folds[0].sets.vectors, folds[0].people), **fit_reliability(folds)
    )
    assert 0.02 < matched(fitted) < 0.09
    assert (fitted.tail_factor < Calibration.tail_factor - 0.1) == look_alikes
