"""Two cameras that each add large noise along a few directions, which the shipped map keeps."""

import numpy as np
import pytest

from resight.matching import unlabelled
from resight.matching.metrics.interface import Labelled
from resight.matching.projection import Projection, unit_length

SIZE = 48
SHIPPED = Projection(np.eye(SIZE, dtype=np.float32), np.zeros(SIZE, np.float32), True)


def seen(rng, people):
    noise = rng.normal(size=people.shape) * np.where(np.arange(SIZE) < 6, 3, 0.4)
    return (people + noise).astype(np.float32)


def sightings(*cameras, identities=None, times=None):
    codes = np.repeat(np.arange(len(cameras)), [len(one) for one in cameras])
    nobody = np.full(len(codes), -1)
    samples = Labelled(np.vstack(cameras), nobody if identities is None else identities, codes)
    return unlabelled.Sightings(samples, *((0 * nobody, nobody) if times is None else (times,) * 2))


def rank1(projection, rng):
    people = rng.normal(size=(300, SIZE))
    one, other = (projection.transform(seen(rng, people)) for _ in range(2))
    return ((one @ other.T).argmax(1) == np.arange(300)).mean()


@pytest.mark.parametrize("seed", range(3))
def test_it_helps_people_it_never_saw(seed):
    rng = np.random.default_rng(seed)
    people = rng.normal(size=(250, SIZE))
    site = sightings(seen(rng, people), seen(rng, people))
    pairing = unlabelled.pair_up(site, SHIPPED)
    trial = unlabelled.try_out(site.samples, pairing, SHIPPED, lambda _: None)
    assert trial.after.mean_average_precision >= trial.before.mean_average_precision
    assert rank1(trial.projection, rng) > rank1(SHIPPED, rng) + 0.1


@pytest.mark.parametrize("seed", range(3))
def test_cameras_that_share_nobody_give_no_pairs(seed):
    rng = np.random.default_rng(seed)
    site = sightings(*(seen(rng, rng.normal(size=(250, SIZE))) for _ in range(2)))
    assert not unlabelled.pair_up(site, SHIPPED).paired.any()


def test_people_who_are_known_to_differ_are_never_joined():
    rng = np.random.default_rng(0)
    people = unit_length(rng.normal(size=(40, SIZE)))
    # Rows 0 and 1 are twins. Camera 1 links to the first, camera 2 to the second.
    cameras = [people + 0.01 * unit_length(rng.normal(size=people.shape)) for _ in range(3)]
    cameras[0][1] = cameras[2][0] = people[0] + 0.2 * people[1]

    def joined(**known):
        found = unlabelled.pair_up(sightings(*cameras, **known), SHIPPED).people
        return found[0] == found[1]

    apart, labels = np.arange(120), np.r_[5, 6, np.full(118, -1)]
    assert joined(times=apart)
    assert not joined(times=np.r_[1, apart[1:]])
    assert not joined(identities=labels)
