"""The baselines, which learn nothing."""

from dataclasses import dataclass

from resight.domain.arrays import Floats, Ints
from resight.matching.metrics.interface import Labelled
from resight.matching.projection import unit_length


@dataclass(frozen=True)
class Plain:
    """Descriptors as they are or, if `normalised`, at length 1, where L2 ranks as cosine does.

    For L1, pass `l1=True` to `set_distances`.
    """

    normalised: bool = False

    def fit(self, samples: Labelled) -> "Plain":
        return self

    def transform(self, vectors: Floats, cameras: Ints | None = None) -> Floats:
        return unit_length(vectors) if self.normalised else vectors
