"""Batches of P people x 4 frames, the shape that both the triplet loss and pooling need."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from resight.descriptors import elf16
from resight.domain.arrays import Bytes, Flags, Floats, Ints
from resight.media.images import read_crop
from resight.media.resize import stack
from resight.training.augment import augment
from resight.training.presets import Recipe

FRAMES_PER_PERSON = 4


class Samples(NamedTuple):
    """Training frames, with their people and cameras as numbers from 0."""

    paths: Sequence[Path]
    people: Ints
    cameras: Ints


class Batch(NamedTuple):
    rows: Ints
    """[P x 4] positions in `Samples`, each person's four together."""
    frames: Bytes
    """[P x 4, height, width, 3] RGB."""
    histograms: Floats
    """[P x 4, ELF16 dimensions], with no columns where the network has no fusion head."""


class Batches(IterableDataset[Batch]):
    """An endless stream. With `hard`, half of each person's frames are among those flagged."""

    def __init__(
        self, samples: Samples, recipe: Recipe, seed: Sequence[int], hard: Flags | None = None
    ) -> None:
        self.samples, self.recipe, self.seed, self.hard = samples, recipe, seed, hard
        order = np.argsort(samples.people, kind="stable")
        self.rows_of = np.split(order, np.cumsum(np.bincount(samples.people))[:-1])
        # The root shows people with many frames more often without starving those with few.
        weights = np.sqrt(np.bincount(samples.people, hard) + 1e-6)
        self.weights = weights / weights.sum()
        self.people_per_batch = min(recipe.people_per_batch, len(self.rows_of))

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        while True:
            people = rng.choice(len(self.rows_of), self.people_per_batch, False, self.weights)
            yield self._load(np.concatenate([self._draw(person, rng) for person in people]), rng)

    def _draw(self, person: int, rng: np.random.Generator) -> Ints:
        rows = self.rows_of[person]
        cameras = self.samples.cameras[rows]
        odds = 1 / np.sqrt(np.bincount(cameras)[cameras])  # favour pairs across cameras
        if self.hard is not None and 0 < (hard := self.hard[rows]).sum() < len(rows):
            odds = np.where(hard, odds / odds[hard].sum(), odds / odds[~hard].sum())
        return rng.choice(rows, FRAMES_PER_PERSON, len(rows) < FRAMES_PER_PERSON, odds / odds.sum())

    def _load(self, rows: Ints, rng: np.random.Generator) -> Batch:
        architecture, strength = self.recipe.architecture, self.recipe.augmentation
        crops = [augment(read_crop(self.samples.paths[row]), rng, strength) for row in rows]
        histograms = np.empty((len(rows), 0), np.float32)
        if fusion := architecture.fusion:
            histograms = np.stack(list(map(elf16.PRESETS[fusion.elf], crops)))
        frames = stack(crops, architecture.height, architecture.width)
        return Batch(rows, frames, histograms)
