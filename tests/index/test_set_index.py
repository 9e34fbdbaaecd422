from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.domain.changes import moment_at
from resight.domain.search import Query
from resight.index.ranking import Tuning
from resight.index.set_index import SetIndex
from resight.index.shard import Shard
from tests.sets import Stored, full_scan, put, random_sets, tidy

cameras = st.lists(st.sampled_from(["gate", "hall", "roof", "new"]), max_size=2).map(tuple)
moments = st.none() | st.integers(0, 100).map(moment_at)
queries = st.builds(
    Query,
    st.integers(1, 8),
    cameras,
    cameras,
    moments,
    moments,
    st.sampled_from(["d_avg", "d_min"]),
    st.sampled_from(["tracklet", "identity"]),
    st.booleans(),
)
steps = st.lists(
    st.sampled_from(["add", "erase", "change", "tidy", "compact"]), min_size=2, max_size=6
)


@given(st.integers(0, 2**32), st.sampled_from([3, 16]), steps, queries)
def test_the_index_equals_a_full_scan_under_adds_erasures_and_filters(
    seed, dimensions, steps, query
):
    rng, index, truth, made = (
        np.random.default_rng(seed),
        SetIndex(dimensions, Tuning(60, 15, 300, 20)),
        {},
        0,
    )
    for step in ["add", "add", "tidy", *steps]:
        some = rng.permutation(list(truth))[: len(truth) // 4].astype(int)
        if step == "tidy":
            tidy(index)
        elif step == "compact":
            tidy(index := index.compacted(index.table.rows))
        elif step == "erase":
            index.table.remove(np.append(some, made + 5))
            truth = {key: one for key, one in truth.items() if key not in set(some)}
        else:
            keys = some if step == "change" else range(made, made := made + 700)
            put(index, sets := random_sets(rng, keys, dimensions))
            truth |= sets
    own = int(rng.choice(list(truth)))
    np.testing.assert_allclose(index.vectors_of(own), truth[own].vectors, atol=1e-5)
    for asked in (query, Query(query.k, distance=query.distance, group_by=query.group_by)):
        hits = index.search(truth[own].vectors, asked, leave_out=own)
        expected = full_scan(truth, truth[own].vectors, asked, leave_out=own)
        assert hits.keys.tolist() == list(expected)
        np.testing.assert_allclose(hits.distances, list(expected.values()), rtol=1e-4)


@pytest.fixture(scope="module")
def large():
    index, sets = (
        SetIndex(301, Tuning(100, 10, 300, 20)),
        random_sets(np.random.default_rng(0), range(2500), 301),
    )
    for one in sets.values():
        one.vectors += 1000  # far from the origin, and not a whole number of codes wide
    put(index, sets)
    tidy(index)
    return index, sets


def test_a_large_gallery_is_shortlisted_unless_exact_is_asked_for(large, monkeypatch):
    (index, sets), sizes, nearest = large, [], Shard.nearest
    monkeypatch.setattr(
        Shard,
        "nearest",
        lambda *given, **named: sizes.append(len((found := nearest(*given, **named))[0])) or found,
    )
    query = Query(cameras=("gate",))
    for exact in (False, True):
        keys = index.search(sets[0].vectors, replace(query, exact=exact)).keys
        assert keys.tolist() == list(full_scan(sets, sets[0].vectors, query))
    assert sizes == [50, 50]


def test_one_identity_that_fills_the_shortlist_does_not_hide_the_others():
    rng, index = np.random.default_rng(1), SetIndex(8, Tuning(50, 5, 300, 20))
    sets = random_sets(rng, range(3000), 8)
    for key in range(400):
        sets[key] = Stored(sets[0].vectors + np.float32(key * 1e-4), "regular", None, 0)
    put(index, sets)
    tidy(index)
    query = Query(k=5, group_by="identity")
    assert index.search(sets[0].vectors, query).keys.tolist() == list(
        full_scan(sets, sets[0].vectors, query)
    )


def test_a_search_never_sees_half_of_a_change():
    index, sets = (
        SetIndex(4, Tuning(60, 15, 300, 20)),
        random_sets(np.random.default_rng(2), range(900), 4),
    )
    put(index, sets)
    expected = list(full_scan(sets, sets[0].vectors, Query(k=3)))

    def rewrite():
        for _ in range(300):
            put(index, {key: sets[key] for key in expected})
            tidy(index)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(rewrite)
        while not writer.done():
            assert index.search(sets[0].vectors, Query(k=3)).keys.tolist() == expected
        writer.result()


@pytest.mark.parametrize("far", [1, 1500], ids=["one outlier", "two distant clusters"])
def test_vectors_that_suit_the_codes_badly_are_still_found(far):
    index = SetIndex(32, Tuning(100, 10, 300, 20))
    sets = random_sets(np.random.default_rng(3), range(3000), 32)
    for key in range(far):
        sets[key].vectors += 500
    put(index, sets)
    tidy(index)
    for key in (0, 700, 2999):
        found = index.search(sets[key].vectors, Query(k=2)).keys
        assert found.tolist() == list(full_scan(sets, sets[key].vectors, Query(k=2)))


def test_an_earlier_state_can_be_searched_after_later_writes():
    rng, index = np.random.default_rng(4), SetIndex(8, Tuning(100, 10, 300, 20))
    put(index, sets := random_sets(rng, range(1000), 8))
    rows = index.table.rows
    put(index, random_sets(rng, range(2000), 8))
    tidy(index)
    found = index.search(sets[0].vectors, Query(), rows=rows).keys
    assert found.tolist() == list(full_scan(sets, sets[0].vectors, Query()))


def test_d_min_finds_a_set_by_one_of_its_views_when_its_mean_is_far_away():
    rng, index = np.random.default_rng(5), SetIndex(16, Tuning(20, 2, 300, 20))
    sets = random_sets(rng, range(3000), 16)
    probe = sets[0].vectors
    sets[1] = Stored(np.vstack([probe[:1], -4 * probe[:1]]), None, None, 0)
    put(index, sets)
    tidy(index)
    assert index.search(probe, Query(k=1, distance="d_min"), leave_out=0).keys.tolist() == [1]


def test_points_that_do_not_gather_into_cells_are_still_found():
    """A gallery this small stands for a vast one, in which few cells are searched at first."""
    rng, index = np.random.default_rng(6), SetIndex(48, Tuning(200, 10, 300, 20, typical=1000))
    points = rng.normal(size=(6000, 1, 48)).astype(np.float32)
    put(index, {key: Stored(one, None, None, 0) for key, one in enumerate(points)})
    tidy(index)
    found = 0
    for probe in rng.normal(size=(30, 1, 48)).astype(np.float32):
        best = np.linalg.norm(points - probe, axis=2)[:, 0].argsort()[:10]
        found += np.isin(best, index.search(probe, Query()).keys).sum()
    assert found >= 0.99 * 300


def test_the_nearest_being_erased_does_not_hide_the_rest():
    rng, index = np.random.default_rng(7), SetIndex(8, Tuning(50, 5, 300, 20))
    put(index, sets := random_sets(rng, range(3000), 8))
    tidy(index)
    probe = sets[0].vectors
    index.table.remove(gone := np.array(list(full_scan(sets, probe, Query(k=45)))))
    left = {key: one for key, one in sets.items() if key not in gone}
    hits = index.search(probe, Query())
    assert (hits.keys.tolist(), hits.candidates) == (list(full_scan(left, probe, Query())), 2955)


def test_training_stops_when_it_is_told_to(large):
    (stop := Event()).set()
    with pytest.raises(CancelledError):
        large[0].trained(stop)


def test_sets_that_reach_a_shard_twice_are_found_once():
    rng, index = np.random.default_rng(8), SetIndex(8, Tuning(100, 10, 300, 20))
    put(index, sets := random_sets(rng, range(1000), 8))
    tidy(index)
    index.shortlister.size = 900  # as after a failure between two shards
    index.cover_new_sets()
    found = index.search(sets[950].vectors, Query()).keys
    assert found.tolist() == list(full_scan(sets, sets[950].vectors, Query()))


@pytest.mark.parametrize("value", [0, 1e12])
def test_a_gallery_of_identical_sets_answers_with_the_earliest(value):
    index, vectors = SetIndex(5, Tuning(20, 2, 300, 20)), np.full((2, 5), value, np.float32)
    put(index, {key: Stored(vectors, None, None, 0) for key in range(1000)})
    tidy(index)
    hits = index.search(vectors, Query(k=3))
    assert hits.distances.tolist() == [0, 0, 0]
    assert hits.keys.tolist() == [0, 1, 2]


def test_sets_that_share_their_codes_by_the_hundred_are_told_apart():
    index, points = SetIndex(2), np.float32([[[key, 0]] for key in range(10_000)])
    put(index, {key: Stored(one, None, None, 0) for key, one in enumerate(points)})
    tidy(index)
    for key in range(0, 9_999, 37):
        found = index.search(np.float32([[key + 0.25, 0]]), Query(k=2)).keys
        assert found.tolist() == [key, key + 1]
