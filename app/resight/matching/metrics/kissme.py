"""KISSME (Koestinger et al., CVPR 2012) after PCA, folded into one linear map."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from resight.domain.arrays import Doubles
from resight.domain.errors import InvalidInputError
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.pairs import pair_covariances
from resight.matching.pca import pca
from resight.matching.projection import Projection


@dataclass(frozen=True)
class Kissme:
    """M = inv(same-person covariance) - inv(different-person covariance), kept as M = L L^T.

    The paper's order is `components=100`. By default the metric sees every component and the
    strongest `dimensions` directions are kept, which loses less at the same embedding size.
    """

    components: int | None = None
    dimensions: int | None = 100
    shrinkage: float = 1.0
    """Mean same-person variances added to the diagonal of both covariances."""
    novelty: float = 0.0
    """Mean different-person variances added to that covariance alone. It shrinks M towards the
    identity, for use on people who differ in ways that the training people did not."""

    def fit(self, samples: Labelled) -> Projection:
        return after_pca(samples, self.components, lambda x: self.solve(*pair_covariances(x)))

    def solve(self, same: Doubles, different: Doubles) -> Projection:
        ridge = shrinkage_ridge(same, different, self.shrinkage)
        different = different + self.novelty * np.diag(different).mean() * np.eye(len(same))
        return likelihood_ratio(*strongest_directions(same, different, ridge, self.dimensions))


def after_pca(
    samples: Labelled, components: int | None, learn: Callable[[Labelled], Projection]
) -> Projection:
    """Learn on the principal components, and return one map from the descriptors."""
    samples.require_pairs()
    return pca(samples.vectors, components, lambda x: learn(replace(samples, vectors=x)))


def shrinkage_ridge(same: Doubles, different: Doubles, shrinkage: float) -> float:
    # The floor keeps `same` invertible even where each person's samples are copies.
    return float(max(shrinkage * np.trace(same), 1e-6 * np.trace(different)) / len(same))


def strongest_directions(
    same: Doubles, different: Doubles, ridge: float, most: int | None
) -> tuple[Doubles, Doubles]:
    """Solve (different + ridge) v = ratio (same + ridge) v, for the largest ratios above 1.

    Returns the ratios, and the directions as columns scaled so that v^T (same + ridge) v = 1.
    """
    size = len(same)
    diagonal = ridge * np.eye(size)
    wanted = (size - most, size - 1) if most and most < size else None
    ratios, directions = linalg.eigh(different + diagonal, same + diagonal, subset_by_index=wanted)
    keep = np.flatnonzero(ratios > 1 + 1e-6)[::-1]
    if not len(keep):
        detail = "the labels separate no one: one person's samples differ as much as two people's"
        raise InvalidInputError("no_separation", detail)
    return ratios[keep], directions[:, keep]


def likelihood_ratio(ratios: Doubles, directions: Doubles) -> Projection:
    """Return L, from what `strongest_directions` gives.

    In that basis both covariances are diagonal, so M is too: 1 - 1/ratio. Its negative part was
    dropped there, where that does not depend on how the input was scaled.
    """
    return Projection.linear(directions * np.sqrt(1 - 1 / ratios))
