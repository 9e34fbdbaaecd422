"""Synthetic sets for an external gallery. Any batch can be made again, so none need be kept."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
import numpy as np

from resight.client.vectors import npz
from resight.matching.sets import Sets

DIMENSIONS, BATCH = 128, 10_000
SPECTRUM = (1 / np.arange(1, DIMENSIONS + 1) ** 0.6).astype(np.float32)
TRACKLETS_A_PERSON = 5
CAMERAS = 100
RARE_EVERY = 10_000
"""One tracklet in this many is from the camera `rare`."""


@dataclass(frozen=True)
class Site:
    """People are in crowds of BATCH, and each batch of tracklets is of one crowd."""

    tracklets: int
    seed: int = 7

    def batch(self, first: int) -> tuple[Sets, np.ndarray]:
        """The sets from tracklet `first` on, and whose they are."""
        crowd = first // BATCH % self._crowds
        rng = np.random.default_rng([self.seed, 1, first])
        people = self._people(crowd)
        who = rng.integers(len(people), size=min(BATCH, self.tracklets))
        return _sightings(rng, people[who]), crowd * BATCH + who

    def batches(self) -> Iterator[int]:
        return iter(range(0, self.tracklets, BATCH))

    def upload(self, first: int) -> bytes:
        sets, who = self.batch(first)
        ids = np.arange(first, first + len(sets))
        cameras = np.where(ids % RARE_EVERY == 1, "rare", (ids % CAMERAS).astype(str))
        labels = {"ids": ids.tolist(), "identities": who.tolist(), "cameras": cameras.tolist()}
        return npz(sets.vectors, sets.counts.tolist(), labels)

    def probes(self, count: int) -> list[np.ndarray]:
        """New sightings of people who are in the gallery."""
        rng = np.random.default_rng([self.seed, 2])
        sets = _sightings(rng, self._people(0)[:count])
        return [sets[number] for number in range(len(sets))]

    @property
    def _crowds(self) -> int:
        return max(1, self.tracklets // TRACKLETS_A_PERSON // BATCH)

    def _people(self, crowd: int) -> np.ndarray:
        size = min(BATCH, self.tracklets // TRACKLETS_A_PERSON)
        rng = np.random.default_rng([self.seed, 0, crowd])
        return SPECTRUM * rng.standard_normal((size, DIMENSIONS), np.float32)


def _sightings(rng: np.random.Generator, people: np.ndarray) -> Sets:
    """One to eight vectors that wander, as a view of someone does while they walk past."""
    counts = rng.integers(1, 9, len(people))
    starts = np.cumsum(counts) - counts
    walked = 0.25 * SPECTRUM * rng.standard_normal((counts.sum(), DIMENSIONS), np.float32)
    walked[starts] = people + 2 * walked[starts]
    for step in range(1, 8):
        rows = starts[counts > step] + step
        walked[rows] += walked[rows - 1]
    return Sets(walked, starts, counts)


def create(http: httpx.Client) -> None:
    http.post("/galleries", json={"name": "g", "descriptor": "external", "dimensions": DIMENSIONS})


def enrol(http: httpx.Client, upload: bytes) -> None:
    """As a file, which httpx streams. Copying it whole would stall the caller's other threads."""
    http.post("/galleries/g/vectors", files=[("files", ("part.npz", io.BytesIO(upload)))])


def search(http: httpx.Client, probe: np.ndarray, **options: object) -> set[int]:
    answer = http.post("/galleries/g/search", json={"vectors": probe.tolist(), **options})
    return {int(match["tracklet_id"]) for match in answer.json()["matches"]}


def recall(found: list[set[int]], expected: list[set[int]]) -> float:
    """Over as many probes as have an expected answer."""
    return float(np.mean([len(a & b) / len(b) for a, b in zip(found, expected, strict=False)]))
