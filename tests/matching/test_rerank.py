import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from resight.matching.rerank import reranked


def transcription(distances, k1=20, k2=6, share=0.3):
    """Equations 3, 4, 7, 10, 11 and 12 of Zhong et al., with sets."""
    d = distances.astype(float) ** 2 / distances.max() ** 2
    nearest = d.argsort(1)

    def reciprocal(p, k):
        return {g for g in nearest[p, : k + 1] if p in nearest[g, : k + 1]}

    features = np.zeros_like(d)
    for p in range(len(d)):
        own = reciprocal(p, k1)
        others = (reciprocal(q, k1 // 2) for q in own)
        members = list(own.union(*(one for one in others if len(one & own) > 2 / 3 * len(one))))
        features[p, members] = np.exp(-d[p, members]) / np.exp(-d[p, members]).sum()
    features = features[nearest[:, :k2]].mean(1)
    jaccard = 1 - np.minimum(features[0], features).sum(1) / np.maximum(features[0], features).sum(
        1
    )
    return ((1 - share) * jaccard + share * d[0])[1:]


@given(st.integers(0, 10**6), st.integers(2, 70))
def test_it_matches_the_papers_equations(seed, size):
    points = np.random.default_rng(seed).normal(size=(size, 4))
    distances = cdist(points, points).astype(np.float32)
    np.testing.assert_allclose(reranked(distances), transcription(distances), atol=1e-6)


def test_copies_get_finite_scores():
    assert np.isfinite(reranked(np.zeros((40, 40), np.float32))).all()
