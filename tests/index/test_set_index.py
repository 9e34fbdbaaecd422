from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resight.domain.changes import NO_TIME, Entries, microseconds, moment_at
from resight.domain.search import Query
from resight.index.set_index import SetIndex, Tuning
from resight.index.shortlist import Shortlister

CAMERAS = ["gate", "hall", "roof", None]


@dataclass
class Stored:
    vectors: np.ndarray
    identity: str | None
    camera: str | None
    time: int


def random_sets(rng, keys, dimensions, people=30):
    def one():
        centre = rng.normal(size=dimensions) / np.arange(1, dimensions + 1) ** 0.7
        vectors = centre + 0.03 * rng.normal(size=(rng.integers(1, 5), dimensions))
        identity = f"p{rng.integers(people)}" if rng.random() < 0.7 else None
        time = int(rng.integers(100)) if rng.random() < 0.8 else NO_TIME
        return Stored(vectors.astype(np.float32), identity, CAMERAS[rng.integers(4)], time)

    return {int(key): one() for key in keys}


def put(index, sets):
    stored = sets.values()
    index.table.put(
        Entries(
            np.array(list(sets)),
            [one.identity for one in stored],
            [one.camera for one in stored],
            np.array([one.time for one in stored]),
            np.array([len(one.vectors) for one in stored]),
            np.concatenate([one.vectors for one in stored]),
        )
    )


def full_scan(sets, probe, query, leave_out=None):
    scored = []
    for key, one in sets.items():
        timed = one.time != NO_TIME
        if (
            key == leave_out
            or (query.cameras and one.camera not in query.cameras)
            or one.camera in query.exclude_cameras
            or (query.after and not (timed and one.time >= microseconds(query.after)))
            or (query.before and not (timed and one.time < microseconds(query.before)))
        ):
            continue
        pairs = np.linalg.norm(probe.astype(float)[:, None] - one.vectors, axis=2)
        average = (pairs.min(0).mean() + pairs.min(1).mean()) / 2
        scored.append((pairs.min() if query.distance == "d_min" else average, key))
    best = {}
    for distance, key in sorted(scored):
        group = (query.group_by == "identity" and sets[key].identity) or key
        best.setdefault(group, (key, distance))
    return dict(list(best.values())[: query.k])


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
steps = st.lists(st.sampled_from(["add", "erase", "change", "tidy"]), min_size=2, max_size=6)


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
        if step == "tidy" and index.behind:
            index.extend_shortlister()
        elif step == "erase":
            index.table.remove(np.append(some, made + 5))
            truth = {key: one for key, one in truth.items() if key not in set(some)}
        elif step != "tidy":
            keys = some if step == "change" else range(made, made := made + 700)
            put(index, sets := random_sets(rng, keys, dimensions))
            truth |= sets
    own = int(rng.choice(list(truth)))
    np.testing.assert_array_equal(index.vectors_of(own), truth[own].vectors)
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
    index.extend_shortlister()
    return index, sets


def test_a_large_gallery_is_shortlisted_unless_exact_is_asked_for(large, monkeypatch):
    (index, sets), sizes, nearest = large, [], Shortlister.nearest
    monkeypatch.setattr(
        Shortlister, "nearest", lambda *given: sizes.append(len(found := nearest(*given))) or found
    )
    query = Query(cameras=("gate",))
    for exact in (False, True):
        keys = index.search(sets[0].vectors, replace(query, exact=exact)).keys
        assert keys.tolist() == list(full_scan(sets, sets[0].vectors, query))
    assert sizes == [100]


def test_one_identity_that_fills_the_shortlist_does_not_hide_the_others():
    rng, index = np.random.default_rng(1), SetIndex(8, Tuning(50, 5, 300, 20))
    sets = random_sets(rng, range(3000), 8)
    for key in range(400):
        sets[key] = Stored(sets[0].vectors + np.float32(key * 1e-4), "regular", None, 0)
    put(index, sets)
    index.extend_shortlister()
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
            if index.behind:
                index.extend_shortlister()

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
    index.extend_shortlister()
    for key in (0, 700, 2999):
        found = index.search(sets[key].vectors, Query(k=2)).keys
        assert found.tolist() == list(full_scan(sets, sets[key].vectors, Query(k=2)))


def test_an_earlier_state_can_be_searched_after_later_writes():
    rng, index = np.random.default_rng(4), SetIndex(8, Tuning(100, 10, 300, 20))
    put(index, sets := random_sets(rng, range(1000), 8))
    rows = index.table.rows
    put(index, random_sets(rng, range(2000), 8))
    index.extend_shortlister()
    found = index.search(sets[0].vectors, Query(), rows=rows).keys
    assert found.tolist() == list(full_scan(sets, sets[0].vectors, Query()))
