"""Local Fisher discriminant analysis (Sugiyama, JMLR 2007; Pedagadi et al., CVPR 2013)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from resight.domain.arrays import Doubles
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import after_pca, shrinkage_ridge, strongest_directions
from resight.matching.metrics.pairs import graph_scatter
from resight.matching.projection import Projection


@dataclass(frozen=True)
class Lfda:
    """Fisher's criterion, in which a person's samples attract only as far as they are alike.

    It does not read cameras.
    """

    components: int | None = None
    dimensions: int | None = 100
    shrinkage: float = 1.0
    """Mean within-person variances added to the diagonal of the within-person scatter."""
    neighbours: int = 7
    """A sample's local scale is its distance to this nearest sample of the same person."""

    def fit(self, samples: Labelled) -> Projection:
        return after_pca(samples, self.components, self._learn)

    def _learn(self, samples: Labelled) -> Projection:
        order = np.argsort(samples.people, kind="stable")
        vectors = samples.vectors[order].astype(np.float64)
        ends = np.cumsum(np.unique(samples.people, return_counts=True)[1])[:-1]
        affinities = [self._affinity(person) for person in np.split(vectors, ends)]
        within = graph_scatter(vectors, sparse.block_diag([a / len(a) for a in affinities]))
        # Within plus between weighs a pair by 1/n, or by affinity/n if it is of one person. The
        # samples are centred, so the first term is the sum with 1/n for every pair.
        relief = sparse.block_diag([(1 - a) / len(vectors) for a in affinities])
        mixture = vectors.T @ vectors - graph_scatter(vectors, relief)
        ridge = shrinkage_ridge(within, mixture, self.shrinkage)
        ratios, directions = strongest_directions(within, mixture, ridge, self.dimensions)
        # Sugiyama weighs a direction by the root of its between-to-within ratio.
        return Projection.linear(directions * np.sqrt(ratios - 1))

    def _affinity(self, person: Doubles) -> Doubles:
        distances = squareform(pdist(person))
        scales = np.sort(distances)[:, min(self.neighbours, len(person) - 1)]
        return np.asarray(np.exp(-(distances**2) / np.maximum(np.outer(scales, scales), 1e-30)))
