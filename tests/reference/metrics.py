"""The metrics in float64, from explicit lists of pairs, and made-up people to fit them to."""

from itertools import combinations

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist

from resight.matching.metrics.interface import Labelled


def people(seed, count=12, shots=4, cameras=2, dimensions=6, noise=0.5):
    """Each camera adds its own offset, and the noise is stronger in some dimensions."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), shots)
    where = np.arange(len(who)) % cameras
    vectors = rng.normal(size=(count, dimensions))[who]
    vectors += noise * rng.normal(size=(cameras, dimensions))[where]
    vectors += noise * rng.normal(size=vectors.shape) * np.linspace(0.2, 2, dimensions)
    # Labels are neither dense, sorted nor all positive.
    samples = Labelled(vectors.astype(np.float32), 7 * who - 20, 3 * where - 1)
    return samples[rng.permutation(len(who))]


def uneven(samples):
    return samples[np.arange(len(samples.people) * 3 // 4)]


def covariances(vectors, who, where):
    pairs = list(combinations(range(len(who)), 2))
    if any(who[i] == who[j] and where[i] != where[j] for i, j in pairs):
        pairs = [(i, j) for i, j in pairs if where[i] != where[j]]
    same = np.array([vectors[i] - vectors[j] for i, j in pairs if who[i] == who[j]])
    different = np.array([vectors[i] - vectors[j] for i, j in pairs if who[i] != who[j]])
    return same.T @ same / len(same), different.T @ different / len(different)


def principal_axes(vectors, components=None):
    centred = vectors - vectors.mean(0, dtype=float)
    return np.linalg.svd(centred)[2][: components or np.linalg.matrix_rank(centred)].T


def squared_distances(vectors, matrix):
    return np.array([(x - y) @ matrix @ (x - y) for x, y in combinations(vectors.astype(float), 2)])


def assert_same_distances(embeddings, expected_squares):
    found = pdist(embeddings, "sqeuclidean")
    np.testing.assert_allclose(found, expected_squares, rtol=2e-3, atol=2e-4 * found.mean())


def kissme(samples, components=None, shrinkage=1.0, novelty=0.0):
    """Return M, with its negative part dropped where the same-person covariance is white."""
    axes = principal_axes(samples.vectors, components)
    same, different = covariances(samples.vectors @ axes, samples.people, samples.cameras)
    ridge = shrinkage * np.mean(np.diag(same)) * np.eye(len(same))
    different += novelty * np.mean(np.diag(different)) * np.eye(len(same))
    matrix = np.linalg.inv(same + ridge) - np.linalg.inv(different + ridge)
    root = np.linalg.cholesky(same + ridge)
    values, vectors = np.linalg.eigh(root.T @ matrix @ root)
    back = axes @ np.linalg.inv(root.T) @ vectors
    return back @ np.diag(np.maximum(values, 0)) @ back.T


def xqda(samples):
    same, different = covariances(samples.vectors.astype(float), samples.people, samples.cameras)
    same += 0.001 * np.eye(len(same))
    ratios, directions = linalg.eigh(different, same)
    w = directions[:, ratios > 1]
    return w @ (np.linalg.inv(w.T @ same @ w) - np.linalg.inv(w.T @ different @ w)) @ w.T


def lfda(samples, dimensions, neighbours=7):
    x, who, n = samples.vectors.astype(float), samples.people, len(samples.people)
    scales = []
    for i in range(n):
        distances = sorted(np.linalg.norm(x[who == who[i]] - x[i], axis=1))
        scales.append(distances[: neighbours + 1][-1])
    within, between = np.zeros((2, x.shape[1], x.shape[1]))
    for i, j in combinations(range(n), 2):
        outer = np.outer(x[i] - x[j], x[i] - x[j])
        if who[i] == who[j]:
            affinity, size = np.exp(-np.trace(outer) / scales[i] / scales[j]), sum(who == who[i])
            within += affinity / size * outer
            between += affinity * (1 / n - 1 / size) * outer
        else:
            between += outer / n
    within += np.mean(np.diag(within)) * np.eye(len(within))
    ratios, directions = linalg.eigh(between, within)
    w = directions[:, -dimensions:]
    return w @ np.diag(np.maximum(ratios[-dimensions:], 0)) @ w.T


def chi_square(first, second):
    """For positive values."""
    return np.array([[((x - y) ** 2 / (x + y)).sum() for y in second] for x in first.astype(float)])


def mirror_kmfa(samples, probes, r, dimensions, within, between, beta=0.6):
    """Return the embeddings of `probes`, for two cameras."""
    distances = chi_square(samples.vectors, samples.vectors)
    n, who = len(distances), samples.people
    bandwidth = distances[~np.eye(n, dtype=bool)].mean()
    k = np.exp(-distances / bandwidth)
    values, axes = np.linalg.eigh(np.block([[k, -beta * k], [-beta * k, k]]))
    own, other = np.array([1 + r, 1 - r]) / np.hypot(1 + r, 1 - r)

    def mirrored(some):
        kernel = np.exp(-chi_square(some.vectors, samples.vectors) / bandwidth)
        view_a = (some.cameras == samples.cameras.min())[:, None]
        halves = [np.where(view_a, own, other) * kernel, np.where(view_a, other, own) * kernel]
        return np.hstack(halves) @ axes / np.sqrt(values)

    def scatter(same, count):
        pairs = set()
        for i in range(n):
            nearest = [j for j in np.argsort(distances[i]) if j != i and (who[i] == who[j]) == same]
            pairs |= {(min(i, j), max(i, j)) for j in nearest[:count]}
        return np.mean([np.outer(x[i] - x[j], x[i] - x[j]) for i, j in pairs], axis=0) / 2

    x = mirrored(samples)
    intrinsic, penalty = scatter(True, within), scatter(False, between)
    intrinsic += np.mean(np.diag(intrinsic)) * np.eye(2 * n)
    return mirrored(probes) @ linalg.eigh(penalty, intrinsic)[1][:, -dimensions:]
