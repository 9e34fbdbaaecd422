import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from resight.domain.errors import InvalidInputError
from resight.matching.ranking import rank


def ranked(distances, probes, gallery, gallery_cameras=None):
    """Probes are from camera 0, and by default the gallery is from camera 1."""
    cameras = np.array(gallery_cameras or [1] * len(gallery))
    return rank(
        np.float32(distances), np.array(probes), np.zeros(len(probes)), np.array(gallery), cameras
    )


def test_cmc_and_map_by_hand():
    # The true matches come 1st and 4th, 2nd and 3rd, and 5th.
    distances = [[1, 4, 2, 3, 5], [1, 5, 3, 2, 4], [1, 2, 3, 4, 5]]
    ranking = ranked(distances, probes=[7, 8, 9], gallery=[7, 7, 8, 8, 9])
    precisions = [(1 / 1 + 2 / 4) / 2, (1 / 2 + 2 / 3) / 2, 1 / 5]
    assert [ranking.cmc(k) for k in (1, 2, 4, 5)] == pytest.approx([1 / 3, 2 / 3, 2 / 3, 1])
    assert ranking.average_precision == pytest.approx(precisions)
    assert ranking.mean_average_precision == pytest.approx(np.mean(precisions))


def test_only_the_same_person_in_the_same_camera_is_left_out():
    ranking = ranked([[1, 2, 3]], probes=[7], gallery=[7, 8, 7], gallery_cameras=[0, 0, 1])
    assert list(ranking.first_match) == [2]
    assert ranking.mean_average_precision == 0.5


def test_a_probe_without_a_true_match_is_not_scored():
    ranking = ranked([[1, 2], [2, 1]], probes=[5, 8], gallery=[7, 8])
    assert list(ranking.probes) == [1]
    assert ranking.cmc(1) == 1


def test_ties_count_against_the_probe():
    assert list(ranked([[0, 0, 0]], probes=[7], gallery=[7, 8, 9]).first_match) == [3]


def test_no_true_match_at_all_gives_a_reason():
    with pytest.raises(InvalidInputError, match="another camera"):
        ranked([[1, 2]], probes=[7], gallery=[7, 8], gallery_cameras=[0, 1])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_distance_that_is_not_finite_never_flatters(bad):
    ranking = ranked([[bad, 1, bad]], probes=[7], gallery=[7, 8, 9])
    assert list(ranking.first_match) == [3]


@given(seed=st.integers(0, 10**6), levels=st.sampled_from([3, 10, 10**6]))
def test_average_precision_matches_scikit_learn(seed, levels):
    rng = np.random.default_rng(seed)
    gallery, cameras = np.arange(30) % 3, np.arange(30) % 4
    distances = rng.integers(0, levels, (3, 30))
    ranking = ranked(distances, [0, 1, 2], gallery, list(cameras))
    for probe, row in enumerate(distances):
        kept = (gallery != probe) | (cameras != 0)
        expected = average_precision_score(gallery[kept] == probe, -row[kept])
        assert ranking.average_precision[probe] == pytest.approx(expected)
