"""Who is learned from, and which probes search which gallery, in each trial."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from resight.bundles.manifest import Manifest
from resight.datasets.dataset import Dataset, Sighting, Split, cameras, people, sighting_hash
from resight.datasets.splits import split
from resight.domain.arrays import Ints
from resight.domain.errors import ConflictError, InvalidInputError

Shots = Literal["single", "multi"]
Entry = tuple[Sighting, ...]
"""One probe or gallery item: sightings of one person by one camera, compared as one set."""


@dataclass(frozen=True, eq=False)
class Search:
    name: str
    probes: Ints
    """Positions in the trial's entries, as `gallery` is."""
    gallery: Ints


@dataclass(frozen=True, eq=False)
class Trial:
    seed: int
    train: tuple[Sighting, ...]
    entries: list[Entry]
    searches: list[Search]
    """The trial's score is the mean of theirs."""


def plan_trials(dataset: Dataset, splits: int, seed: int, shots: Shots) -> list[Trial]:
    """One trial under an official protocol, or else a half split for `seed`, `seed + 1`, ..."""
    if shots == "single":
        dataset = _one_frame_each(dataset, seed)
    if dataset.official:
        return [_official(dataset.official, seed)]
    return [_by_camera_pair(split(dataset, one), one, shots) for one in range(seed, seed + splits)]


def refuse_seen_people(dataset: Dataset, trials: Sequence[Trial], manifest: Manifest) -> None:
    """A score on people whom the network was trained on says nothing about anyone else."""
    if manifest.training is None:
        return
    trained = set(manifest.training.people_hashes)
    tested = {entry[0].person for trial in trials for entry in trial.entries}
    official = dataset.official
    sightings = official.probes + official.gallery if official else dataset.sightings
    seen = people(
        one for one in sightings if one.person in tested and sighting_hash(one) in trained
    )
    if not seen:
        return
    detail = (
        f"the model {manifest.name} was trained on {len(seen)} of the people that it would be "
        f"tested on, such as {seen[0]!r}, so the scores would be too high"
    )
    if not official:
        detail += (
            ". If it learned from half of this data set, only the split with the training seed is "
            f"clean: give --splits 1 and the --seed of `{manifest.training.command}`"
        )
    raise ConflictError("trained_on_test_people", detail)


def _one_frame_each(dataset: Dataset, seed: int) -> Dataset:
    """Drawn once for all splits, so that no split needs a network pass of its own."""
    rng = np.random.default_rng(seed)
    stills = {
        one: replace(one, frames=(one.frames[rng.integers(len(one.frames))],))
        for one in dataset.sightings
    }

    def cut(sightings: tuple[Sighting, ...]) -> tuple[Sighting, ...]:
        return tuple(stills[one] for one in sightings)

    whole = dataset.official
    official = Split(cut(whole.train), cut(whole.probes), cut(whole.gallery)) if whole else None
    return replace(dataset, sightings=cut(dataset.sightings), official=official)


def _official(official: Split, seed: int) -> Trial:
    if not official.probes or not official.gallery:
        raise InvalidInputError("no_true_matches", "the official queries or gallery are missing")
    entries: list[Entry] = [(one,) for one in official.probes + official.gallery]
    probes, gallery = np.split(np.arange(len(entries)), [len(official.probes)])
    return Trial(seed, official.train, entries, [Search("all cameras", probes, gallery)])


def _by_camera_pair(half: Split, seed: int, shots: Shots) -> Trial:
    views = defaultdict(list)
    for one in dict.fromkeys(half.probes + half.gallery):
        views[one.person, one.camera].append(one)
    rng = np.random.default_rng(seed)
    entries = [
        tuple(view) if shots == "multi" else (view[rng.integers(len(view))],)
        for view in views.values()
    ]
    held: dict[str, dict[str, int]] = defaultdict(dict)
    for index, (person, camera) in enumerate(views):
        held[camera][person] = index
    searches = [
        Search(f"{first} to {second}", np.array(probes), np.array([*held[second].values()]))
        for first, second in combinations(cameras(entry[0] for entry in entries), 2)
        if (probes := [index for person, index in held[first].items() if person in held[second]])
    ]
    if not searches:
        detail = "nobody was seen by two cameras, so there is nothing to find"
        raise InvalidInputError("no_true_matches", detail)
    return Trial(seed, half.train, entries, searches)
