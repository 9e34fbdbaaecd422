"""Which people and frames of a data set a run may learn from."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from resight.datasets.dataset import Sighting, people
from resight.descriptors.cycles import select_frames
from resight.domain.errors import InvalidInputError
from resight.domain.selection import Sampling
from resight.media.images import read_crop
from resight.training.batches import Samples

HELD_OUT_SHARE = 0.06
FEWEST_PEOPLE = 4
SAMPLING = Sampling(max_cycles=16)


def hold_out(sightings: Sequence[Sighting], seed: int) -> tuple[list[Sighting], list[Sighting]]:
    """Split the training people into those to learn from and those to choose settings on."""
    everyone = people(sightings)
    if len(everyone) < FEWEST_PEOPLE:
        detail = (
            f"training needs {FEWEST_PEOPLE} people or more, and this split has {len(everyone)}"
        )
        raise InvalidInputError("too_few_people", detail)
    shuffled = np.random.default_rng(seed).permutation(everyone)
    held = set(shuffled[: int(HELD_OUT_SHARE * len(everyone))])
    return [s for s in sightings if s.person not in held], [
        s for s in sightings if s.person in held
    ]


def cycle_frames(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Keep of each tracklet the frames of its walking cycles, as the paper trains on.

    Stills are read too, so that a damaged one stops the run now rather than hours in.
    """

    def thinned(sighting: Sighting) -> Sighting:
        chosen = select_frames(list(map(read_crop, sighting.frames)), None, SAMPLING).frames
        return replace(sighting, frames=tuple(sighting.frames[index] for index in chosen))

    return list(map(thinned, sightings))


def samples_of(sightings: Sequence[Sighting]) -> Samples:
    rows = [(path, s.person, s.camera) for s in sightings for path in s.frames]
    paths, *labels = zip(*rows, strict=True)
    persons, cameras = (np.unique(column, return_inverse=True)[1] for column in labels)
    return Samples(paths, persons, cameras)


def fingerprint(samples: Samples, seed: int) -> str:
    listing = [(path.name, int(n)) for path, n in zip(samples.paths, samples.people, strict=True)]
    return hashlib.sha256(repr((listing, seed)).encode()).hexdigest()[:16]
