import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.domain.search import Query
from resight.index import shortlist
from resight.index import snapshot as module
from resight.index.ranking import Tuning
from resight.index.set_index import SetIndex
from resight.index.snapshot import Snapshot
from tests.sets import full_scan, put, random_sets, tidy

TUNING = Tuning(60, 15, 300, 20)


def save(snapshot, mark=None):
    while not snapshot.save(snapshot.index.table.rows, mark):
        pass


def loaded(folder):
    snapshot = Snapshot.load(folder, 7)
    snapshot.index.tuning = TUNING
    return snapshot


@pytest.fixture
def saved(tmp_path):
    index = SetIndex(7, TUNING)
    put(index, sets := random_sets(np.random.default_rng(0), range(1, 700), 7))
    tidy(index)
    save(snapshot := Snapshot(tmp_path / "one", index), "first")
    return snapshot, sets


steps = st.sampled_from(["add", "erase", "change", "tidy", "save", "restart"])


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.lists(steps, min_size=4, max_size=10))
def test_an_index_that_is_saved_and_loaded_between_changes_equals_a_full_scan(seed, steps):
    rng, truth, made = np.random.default_rng(seed), {}, 1
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "WORDS_AT_ONCE", 5_000)
        patch.setattr(module, "CODED_AT_ONCE", 200)
        patch.setattr(module, "READ_AT_ONCE", 170)
        snapshot = Snapshot(Path(scratch, "one"), SetIndex(7, TUNING))
        for step in ["add", *steps, "restart"]:
            some = rng.permutation(list(truth))[: len(truth) // 4].astype(int)
            if step in ("save", "restart"):
                save(snapshot)
                assert snapshot.is_level(snapshot.index, snapshot.index.table.rows)
                snapshot = loaded(snapshot.folder) if step == "restart" else snapshot
            elif step == "tidy":
                tidy(snapshot.index)
            elif step == "erase":
                snapshot.index.table.remove(some)
                truth = {key: one for key, one in truth.items() if key not in set(some)}
            else:
                keys = some if step == "change" else range(made, made := made + 500)
                put(snapshot.index, sets := random_sets(rng, keys, 7))
                truth |= sets
    probe = next(iter(truth.values())).vectors
    for query in (Query(), Query(cameras=("gate",), group_by="identity", distance="d_min")):
        found = snapshot.index.search(probe, query).keys.tolist()
        assert found == list(full_scan(truth, probe, query))


def test_nothing_but_counts_is_left_of_dead_slots_whenever_they_died(saved):
    (snapshot, sets), rng = saved, np.random.default_rng(1)
    put(snapshot.index, random_sets(rng, range(600, 900), 7))  # some anew, and some never saved
    snapshot.index.table.remove(np.arange(900))
    save(snapshot)
    assert not any((snapshot.folder / "sets").read_bytes())
    assert not any((snapshot.folder / f"codes-{len(sets)}").read_bytes())
    facts = np.fromfile(snapshot.folder / "facts", "<i8").reshape(-1, 6)
    assert (len(facts), facts[:, :5].any(), facts[:, 5].all()) == (999, False, True)


def test_what_a_crash_left_past_the_state_is_cut_off(saved, tmp_path):
    snapshot, _ = saved
    before = shutil.copytree(snapshot.folder, tmp_path / "before")
    put(snapshot.index, random_sets(np.random.default_rng(2), range(700, 1500), 7))
    tidy(snapshot.index)
    save(snapshot, "second")
    for path in before.glob("[cs][ot]*"):  # the codes and the state
        shutil.copy(path, snapshot.folder)
    assert loaded(snapshot.folder).mark == "first"
    assert {path.name: path.read_bytes() for path in snapshot.folder.iterdir()} == {
        path.name: path.read_bytes() for path in before.iterdir()
    }


@pytest.mark.parametrize("name", ["sets", "facts", "codes-699"])
def test_a_file_that_is_cut_short_is_refused(saved, name):
    path = saved[0].folder / name
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=f"{name} is cut short"):
        loaded(path.parent)


@pytest.mark.parametrize("name", ["sets", "facts", "codes-699"])
def test_a_file_with_a_blank_sector_is_refused(saved, name):
    with (saved[0].folder / name).open("r+b") as file:
        file.seek(1024)
        file.write(bytes(512))
    with pytest.raises(ValueError, match=r"not as it was written|is empty|has no code"):
        loaded(saved[0].folder)


def test_a_write_that_failed_half_way_leaves_no_gap(saved):
    (snapshot, sets), table = saved, saved[0].index.table
    for copies in (1, 99):  # within a block, and into a new one
        with pytest.raises(ZeroDivisionError):
            table.append(table.rows.facts(slice(None)).repeat(copies), lambda _: 1 / 0)
    put(snapshot.index, later := random_sets(np.random.default_rng(3), range(700, 720), 7))
    save(snapshot)
    table.remove(np.array([700]))
    save(snapshot)
    again = loaded(snapshot.folder).index
    assert again.vectors_of(700) is None
    for key in (699, 701, 719):
        np.testing.assert_allclose(again.vectors_of(key), (sets | later)[key].vectors, atol=1e-5)


@pytest.mark.parametrize("kept_parts", [1, 100])
def test_saved_codes_are_their_own_slots_whether_kept_or_made_anew(saved, monkeypatch, kept_parts):
    monkeypatch.setattr(shortlist, "UNSAVED_PARTS", kept_parts)
    monkeypatch.setattr(module, "CODED_AT_ONCE", 100)
    (snapshot, _), rng, first = saved, np.random.default_rng(1), 700
    index = snapshot.index
    for count in (7, 300, 5, 290):
        earlier = index.table.rows
        put(index, random_sets(rng, range(first, first := first + count), 7))
        index.cover_new_sets()
        snapshot.save(earlier, None)  # the shortlister is ahead of what is being saved
    save(snapshot)
    (path,) = snapshot.folder.glob("codes-*")
    assert path.read_bytes() == index.shortlister._encode(index.table.rows.sets).tobytes()
