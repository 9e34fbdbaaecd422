"""Mirror kernel marginal Fisher analysis (Chen et al., IJCAI 2015), with a chi-square kernel.

It keeps its training samples, so it is for evaluation only: a gallery could not erase them.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import linalg, sparse

from resight.domain.arrays import Doubles, Flags, Floats, Ints
from resight.domain.errors import InvalidInputError
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import shrinkage_ridge, strongest_directions
from resight.matching.metrics.pairs import graph_scatter
from resight.matching.pca import RANK_TOLERANCE
from resight.matching.ranking import rank
from resight.matching.sets import Sets, distance_matrix

MOST_SAMPLES = 5000
"""The kernel's cost grows with the square of this."""
MOST_WIDTH = 4000
"""A bound on cameras x kernel components, whose cube is the cost of solving."""
_TILE = 8


@dataclass(frozen=True, eq=False)
class ViewMaps:
    """From chi-square distances to the training samples, to embeddings."""

    bandwidth: float
    cameras: Ints
    matrices: Doubles
    """[cameras, training samples, embedding dimensions]"""

    def embed(self, distances: Floats, cameras: Ints | None) -> Floats:
        kernel = np.exp(-distances.astype(np.float64) / self.bandwidth)
        embeddings = kernel @ self.matrices.mean(0)
        if cameras is not None:
            for camera, matrix in zip(self.cameras, self.matrices, strict=True):
                embeddings[cameras == camera] = kernel[cameras == camera] @ matrix
        return np.asarray(embeddings, np.float32)


@dataclass(frozen=True, eq=False)
class MirrorTransform:
    """A sample from no given camera, or from one not trained on, takes the cameras' mean map."""

    training: Floats
    maps: ViewMaps
    r: float

    def transform(self, vectors: Floats, cameras: Ints | None = None) -> Floats:
        return self.maps.embed(chi_square(vectors, self.training), cameras)


@dataclass(frozen=True)
class MirrorKmfa:
    """Each camera has its own map, and the maps are pulled towards each other.

    The paper has two cameras. With more, a sample has one copy for each, weighted 1 + r for its
    own and 1 - r for the others, and `beta` is shared among those. With one, this is plain KMFA.
    """

    components: int | None = None
    """Kernel principal components."""
    dimensions: int | None = 100
    r_values: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 1.0)
    """Cross-validation picks one, or the first if it cannot tell. At 0 all cameras share a map."""
    beta: float = 0.6
    within_neighbours: int = 10
    between_neighbours: int = 30
    shrinkage: float = 1.0

    def fit(self, samples: Labelled) -> MirrorTransform:
        samples.require_pairs()
        if len(samples.people) > MOST_SAMPLES:
            detail = f"Mirror KMFA takes at most {MOST_SAMPLES} samples, not {len(samples.people)}"
            raise InvalidInputError("too_many_samples", detail)
        # From here on a sample is its distances to the others, which every fold can share.
        table = Labelled(chi_square(samples.vectors), samples.people, samples.cameras)
        r = self.r_values[0]
        if len(self.r_values) > 1 and len(np.unique(samples.cameras)) > 1:
            r = max(self.r_values, key=lambda value: self._validate(table, value))
        return MirrorTransform(samples.vectors, self._solve(table, r), r)

    def _validate(self, table: Labelled, r: float) -> float:
        """Sum the mAP on each half of the people, of a fit to the other half."""
        odd = np.unique(table.people, return_inverse=True)[1] % 2 == 1
        score = 0.0
        for fitted in (odd, ~odd):
            columns = Labelled(table.vectors[:, fitted], table.people, table.cameras)
            held = columns[~fitted]
            with suppress(InvalidInputError):  # a half can be too small to fit or to score
                embeddings = self._solve(columns[fitted], r).embed(held.vectors, held.cameras)
                singles = Sets.packed(embeddings, np.ones(len(embeddings), np.int64))
                labels = (held.people, held.cameras)
                ranking = rank(distance_matrix(singles, singles), *labels, *labels)
                score += ranking.mean_average_precision
        return score

    def _solve(self, table: Labelled, r: float) -> ViewMaps:
        table.require_pairs()
        distances = table.vectors.astype(np.float64)
        bandwidth = float(distances.sum() / (distances.size - len(distances)))
        if not np.isfinite(bandwidth):
            raise InvalidInputError("not_finite", "a descriptor holds a value that is not finite")
        if not bandwidth:
            raise InvalidInputError("no_variation", "every sample has the same descriptor")
        cameras, views = np.unique(table.cameras, return_inverse=True)
        # The paper's [[K, -beta K], [-beta K, K]] is a Kronecker product, so the kernel and the
        # cameras are whitened separately.
        values, axes = linalg.eigh(np.exp(-distances / bandwidth), driver="evd")
        keep = np.flatnonzero(values > RANK_TOLERANCE * values[-1])[::-1][: self.components]
        keep = keep[: max(1, MOST_WIDTH // len(cameras))]
        axes, lengths = axes[:, keep], np.sqrt(values[keep])
        codes = self._camera_codes(len(cameras), r)
        mirrored = (codes[views, :, None] * (axes * lengths)[:, None]).reshape(len(views), -1)

        same = table.people[:, None] == table.people
        others = ~np.eye(len(same), dtype=bool)
        within = graph_scatter(mirrored, _nearest(distances, same & others, self.within_neighbours))
        between = graph_scatter(mirrored, _nearest(distances, ~same, self.between_neighbours))
        ridge = shrinkage_ridge(within, between, self.shrinkage)
        if not ridge:
            raise InvalidInputError("no_separation", "every sample's neighbours are copies of it")
        # Adding `within` adds 1 to every ratio, so none is dropped for being under 1.
        _, directions = strongest_directions(within, within + between, ridge, self.dimensions)
        per_camera = np.tensordot(codes, directions.reshape(len(cameras), len(keep), -1), 1)
        return ViewMaps(bandwidth, cameras, (axes / lengths) @ per_camera)

    def _camera_codes(self, cameras: int, r: float) -> Doubles:
        """Return [cameras, copies]: the whitened weights of a sample's copies."""
        own = np.eye(cameras)
        weights = (1 + r) * own + (1 - r) * (1 - own)
        values, axes = np.linalg.eigh(own - self.beta * (1 - own) / max(cameras - 1, 1))
        return np.asarray(weights @ (axes / np.sqrt(values)) / np.linalg.norm(weights[0]))


def _nearest(distances: Doubles, allowed: Flags, count: int) -> sparse.csr_array:
    """Link each sample with its nearest allowed ones, both ways, by weights that sum to 1."""
    nearest = np.argsort(np.where(allowed, distances, np.inf), kind="stable")[:, :count]
    links = np.zeros_like(allowed)
    np.put_along_axis(links, nearest, True, axis=1)
    links = (links | links.T) & allowed
    return sparse.csr_array(links) / links.sum()


def chi_square(vectors: Floats, others: Floats | None = None) -> Floats:
    """Return the sum of (x - y)^2 / (|x| + |y|), as [vectors, others (default: vectors)].

    For histograms that is the usual distance. For signed values it is the usual distance after
    splitting each into its positive and negative parts, so the kernel stays positive definite.
    """
    first = np.require(vectors, np.float32, ["C", "W"])
    if others is None:
        lower = np.tril(_chi_square(first, first, True))
        return np.asarray(lower + lower.T)
    if first.shape[1] != others.shape[1]:
        raise ValueError(f"{first.shape[1]} dimensions against {others.shape[1]}")
    return _chi_square(first, np.require(others, np.float32, ["C", "W"]), False)


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
def _chi_square(first: Floats, second: Floats, lower_only: bool) -> Floats:
    distances = np.zeros((len(first), len(second)), np.float32)
    # A few rows at a time stay in cache while the others stream past them.
    for start in range(0, len(first), _TILE):
        stop = min(start + _TILE, len(first))
        for j in range(stop if lower_only else len(second)):
            y = second[j]
            for i in range(start, stop):
                x, total = first[i], np.float32(0)
                for d in range(len(x)):
                    gap = x[d] - y[d]
                    total += gap * gap / (abs(x[d]) + abs(y[d]) + np.float32(1e-30))
                distances[i, j] = total
    return distances
