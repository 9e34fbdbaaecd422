"""Which people and frames of a data set a run may learn from."""

import hashlib
from collections.abc import Sequence

import numpy as np

from resight.datasets.dataset import Dataset, Sighting, people
from resight.training.batches import Samples

HELD_OUT_SHARE = 0.06


def partition(dataset: Dataset, seed: int) -> tuple[list[Sighting], list[Sighting]]:
    """Split the training people into those to learn from and those to choose settings on."""
    assert dataset.official
    sightings = dataset.official.train
    everyone = people(sightings)
    held = set(np.random.default_rng(seed).permutation(everyone)[: int(HELD_OUT_SHARE * len(everyone))])
    return [s for s in sightings if s.person not in held], [s for s in sightings if s.person in held]


def samples_of(sightings: Sequence[Sighting]) -> Samples:
    rows = [(path, s.person, s.camera) for s in sightings for path in s.frames]
    paths, persons, cameras = zip(*rows, strict=True)
    return Samples(paths, np.unique(persons, return_inverse=True)[1], np.unique(cameras, return_inverse=True)[1])


def fingerprint(samples: Samples, seed: int) -> str:
    listing = [(path.name, int(person)) for path, person in zip(samples.paths, samples.people, strict=True)]
    return hashlib.sha256(repr((listing, seed)).encode()).hexdigest()[:16]
