"""Who is learned from, and who is searched for."""

from collections import defaultdict

import numpy as np

from resight.datasets.dataset import Dataset, Split, cameras


def split(dataset: Dataset, seed: int) -> Split:
    """Return the official split, or else half of the people, drawn by `seed`, to train on.

    Of the other half, a sighting is a probe if a later camera saw that person too, and the
    gallery is everything after the first camera. People seen by one camera only are halved
    apart from the rest, so that every split has as many to find; they serve as distractors.
    """
    if dataset.official:
        return dataset.official
    place = {camera: index for index, camera in enumerate(cameras(dataset.sightings))}
    seen = defaultdict(set)
    for one in dataset.sightings:
        seen[one.person].add(place[one.camera])
    rng = np.random.default_rng(seed)
    learned: set[str] = set()
    for matched in (True, False):
        group = sorted(person for person, places in seen.items() if (len(places) > 1) == matched)
        learned.update(group[index] for index in rng.permutation(len(group))[: len(group) // 2])
    test = [one for one in dataset.sightings if one.person not in learned]
    return Split(
        train=tuple(one for one in dataset.sightings if one.person in learned),
        probes=tuple(one for one in test if place[one.camera] < max(seen[one.person])),
        gallery=tuple(one for one in test if place[one.camera] > 0),
    )
