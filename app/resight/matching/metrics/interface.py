"""What a metric learns from, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.errors import InvalidInputError


@dataclass(frozen=True)
class Labelled:
    """`vectors` is [samples, dimensions]; `people` and `cameras` hold any integer a sample."""

    vectors: Floats
    people: Ints
    cameras: Ints

    def __getitem__(self, rows: Flags | Ints) -> "Labelled":
        return Labelled(self.vectors[rows], self.people[rows], self.cameras[rows])

    def require_pairs(self) -> None:
        counts = np.unique(self.people, return_counts=True)[1]
        if len(counts) < 2 or counts.max() < 2:
            detail = "a metric needs two people or more, and two samples of at least one of them"
            raise InvalidInputError("too_few_people", detail)


class Transform(Protocol):
    def transform(self, vectors: Floats, cameras: Ints | None = None) -> Floats:
        """Map [n, dimensions] descriptors to embeddings that a plain norm compares.

        Only a metric that treats views differently reads `cameras`.
        """


class Metric(Protocol):
    def fit(self, samples: Labelled) -> Transform: ...
