"""Covariances of pair differences, from class sums rather than from a list of pairs."""

import numpy as np
from scipy import sparse

from resight.domain.arrays import Doubles, Ints
from resight.matching.metrics.interface import Labelled


def pair_covariances(samples: Labelled) -> tuple[Doubles, Doubles]:
    """Return the mean of (x - y)(x - y)^T over same-person pairs and over different-person pairs.

    Where anyone was seen by two cameras, only pairs across cameras count.
    """
    samples.require_pairs()
    vectors = samples.vectors.astype(np.float64)
    people, cameras = (
        np.unique(x, return_inverse=True)[1] for x in (samples.people, samples.cameras)
    )
    views = people * (cameras.max() + 1) + cameras
    if len(np.unique(views)) > people.max() + 1:
        same = [(people, 1), (views, -1)]
        every = [(np.zeros_like(people), 1), (cameras, -1)]
    else:
        same, every = [(people, 1)], [(np.zeros_like(people), 1)]
    (same_sum, same_pairs), (every_sum, every_pairs) = (
        _scatter(vectors, same),
        _scatter(vectors, every),
    )
    return same_sum / same_pairs, (every_sum - same_sum) / (every_pairs - same_pairs)


def graph_scatter(vectors: Doubles, weights: sparse.sparray) -> Doubles:
    """Sum weight * (x - y)(x - y)^T over the pairs, for symmetric [samples, samples] weights."""
    pulls = np.asarray(weights.sum(1)).reshape(-1, 1) * vectors - weights.tocsr() @ vectors
    return np.asarray(vectors.T @ pulls)


def _scatter(vectors: Doubles, terms: list[tuple[Ints, int]]) -> tuple[Doubles, float]:
    """Sum over the pairs inside each group, for groupings that are added (1) or taken away (-1).

    Inside one group of n samples with sum s, that is n * sum(x x^T) - s s^T.
    """
    partners = np.zeros(len(vectors))
    total = np.zeros((vectors.shape[1],) * 2)
    for labels, sign in terms:
        _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        sums = members @ vectors
        total -= sign * (sums.T @ sums)
        partners += sign * sizes[groups]
    weighted = vectors * np.sqrt(partners)[:, None]
    itself = sum(sign for _, sign in terms)  # a sample is in its own group, but is no pair
    return total + weighted.T @ weighted, float((partners - itself).sum() / 2)
