"""KISSME (Koestinger et al., CVPR 2012) after PCA, folded into one linear map."""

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
    dimensions: int = 100
    shrinkage: float = 1.0
    """Mean same-person variances added to the diagonal of both covariances."""

    def fit(self, samples: Labelled) -> Projection:
        basis = pca(samples.vectors, self.components)
        reduced = replace(samples, vectors=basis.transform(samples.vectors))
        return basis.then(self.solve(*pair_covariances(reduced)))

    def solve(self, same: Doubles, different: Doubles) -> Projection:
        # The floor keeps this invertible even where each person's samples are copies.
        ridge = max(self.shrinkage * np.trace(same), 1e-6 * np.trace(different)) / len(same)
        ratios, directions = strongest_directions(same, different, ridge, self.dimensions)
        # In this basis both covariances are diagonal, so M is too: 1 - 1/ratio. Its negative
        # part is dropped here, where that does not depend on how the input was scaled.
        matrix = (directions * np.sqrt(1 - 1 / ratios)).astype(np.float32)
        return Projection(matrix, np.zeros(len(ratios), np.float32))


def strongest_directions(
    same: Doubles, different: Doubles, ridge: float, most: int | None
) -> tuple[Doubles, Doubles]:
    """Solve (different + ridge) v = ratio (same + ridge) v, for the largest ratios above 1.

    Returns the ratios, and the directions as columns scaled so that v^T (same + ridge) v = 1.
    """
    size = len(same)
    diagonal = ridge * np.eye(size)
    wanted = (max(0, size - (most or size)), size - 1)
    ratios, directions = linalg.eigh(different + diagonal, same + diagonal, subset_by_index=wanted)
    keep = np.flatnonzero(ratios > 1 + 1e-6)[::-1]
    if not len(keep):
        detail = "the labels do not separate anyone: one person's samples differ as much as two people's"
        raise InvalidInputError("no_separation", detail)
    return ratios[keep], directions[:, keep]
