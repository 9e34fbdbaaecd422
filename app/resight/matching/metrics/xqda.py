"""Cross-view quadratic discriminant analysis (Liao et al., CVPR 2015)."""

from dataclasses import dataclass

import numpy as np

from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import after_pca, likelihood_ratio, strongest_directions
from resight.matching.metrics.pairs import pair_covariances
from resight.matching.projection import Projection

LOMO_SQUARED_LENGTH = 3
"""The authors' regulariser is stated for LOMO, which is three blocks of length 1."""


@dataclass(frozen=True)
class Xqda:
    """KISSME in the subspace where different people vary more than one person does.

    By default that whole subspace is kept, as in the paper; `dimensions` bounds it.
    """

    components: int | None = None
    dimensions: int | None = None
    regulariser: float = 0.001
    """Added to the same-person covariance alone, in proportion to the samples' squared length."""

    def fit(self, samples: Labelled) -> Projection:
        def learn(reduced: Labelled) -> Projection:
            same, different = pair_covariances(reduced)
            squared_length = np.einsum("ij,ij->i", samples.vectors, samples.vectors).mean()
            ridge = self.regulariser * squared_length / LOMO_SQUARED_LENGTH
            same += ridge * np.eye(len(same))
            return likelihood_ratio(*strongest_directions(same, different, 0, self.dimensions))

        return after_pca(samples, self.components, learn)
