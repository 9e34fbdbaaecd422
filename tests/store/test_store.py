import contextlib
import re
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from resight.domain import limits
from resight.domain.errors import ConflictError, UnavailableError
from resight.domain.records import Labels, Make
from resight.domain.search import Query
from resight.services import indexes
from resight.store import erasing, galleries, tables, tracklets, vectors
from resight.store.tracklets import NewTracklet
from tests.calls import eventually
from tests.databases import migrated


@pytest.fixture
def database(tmp_path):
    with contextlib.closing(migrated(tmp_path / "100% my ?data.db")) as opened:
        yield opened


def make_gallery(database, name="g"):
    with database.writing() as connection:
        return galleries.create(connection, name, Make(descriptor="external", dimensions=1))


def add(connection, gallery, name, value, identity=None):
    (key,) = tracklets.add(connection, gallery, [NewTracklet(name, Labels(identity), 1)], b"digest")
    vectors.put_embeddings(connection, gallery.build, {key: np.float32([[value]])})
    return key


def test_a_database_that_cannot_be_used_is_refused_and_left_alone(tmp_path):
    migrated(tmp_path / "db").close()
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as raw, raw:
        raw.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="newer release"):
        migrated(tmp_path / "db")
    (tmp_path / "notes").write_text("not a database" * 100)
    with pytest.raises(ConflictError, match="cannot open"):
        migrated(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "not a database" * 100


def test_a_full_disk_gives_a_clear_error_and_stores_nothing(database):
    gallery = make_gallery(database)

    def overfill():
        with database.writing() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 40")
            key = add(connection, galleries.begin_revision(connection, gallery), "a", 0)
            vectors.put_frames(connection, key, {0: bytes(2_000_000)})

    with pytest.raises(UnavailableError, match="disk is full"):
        overfill()
    with database.reading() as connection:
        assert galleries.refreshed(connection, gallery) == gallery
        assert tracklets.page(connection, gallery, 0, 10) == []


def test_erasing_a_gallery_leaves_no_row_of_it(database):
    with database.writing() as connection:
        galleries.put_projection(connection, b"learned")
        make = Make(
            descriptor="ffn-lomo",
            dimensions=1,
            extractor="x",
            projection=galleries.projection_hash(b"learned"),
        )
        gallery = galleries.create(connection, "g", make)
        key = add(connection, gallery, "a", 0)
        vectors.put_frames(connection, key, {0: b"jpeg"})
        vectors.put_descriptors(connection, make, {key: np.float16([[1]])})
        gallery = galleries.begin_revision(connection, gallery)
        erasing.erase(connection, gallery, add(connection, gallery, "b", 0))
        galleries.erase(connection, gallery)
        assert galleries.was_erased(connection, gallery)
        for table in set(tables.schema.tables.values()) - {
            tables.erased_galleries,
            tables.past_erasures,
        }:
            assert connection.scalar(select(func.count()).select_from(table)) == 0, table


writes = st.tuples(
    st.sampled_from(["add", "add", "erase", "rename", "erase identity"]),
    st.integers(0, 2),
    st.booleans(),
)


@given(st.lists(writes, max_size=25))
def test_an_index_that_catches_up_now_and_then_equals_one_that_is_loaded_afresh(writes):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(migrated(Path(folder, "db"))) as database,
    ):
        gallery, neighbour = make_gallery(database), make_gallery(database, "other")
        lagging, truth = indexes.Indexes(database), {}
        for number, (kind, person, catch_up) in enumerate(writes):
            with database.writing() as connection:
                add(
                    connection,
                    galleries.begin_revision(connection, neighbour),
                    str(number),
                    0,
                    "p0",
                )
                gallery, name = galleries.begin_revision(connection, gallery), f"p{person}"
                if kind == "add":
                    truth[add(connection, gallery, str(number), number, name)] = name
                elif kind == "erase" and truth:
                    erasing.erase(connection, gallery, key := list(truth)[person % len(truth)])
                    del truth[key]
                elif kind == "rename":
                    tracklets.rename_identity(connection, gallery, name, "p0")
                    truth = {key: "p0" if old == name else old for key, old in truth.items()}
                elif kind == "erase identity":
                    erasing.erase_identity(connection, gallery, name)
                    truth = {key: old for key, old in truth.items() if old != name}
            if catch_up:
                lagging.current(gallery)
        firsts = sorted({name: key for key, name in reversed(truth.items())}.values())
        for live in (lagging.current(gallery), indexes.Indexes(database).current(gallery)):
            origin = np.zeros((1, 1), np.float32)
            assert live.gallery.tracklets == len(truth)
            assert live.index.search(origin, Query(100)).keys.tolist() == list(truth)
            assert (
                live.index.search(origin, Query(100, group_by="identity")).keys.tolist() == firsts
            )


def test_the_memory_of_erased_tracklets_is_given_back(database, monkeypatch):
    monkeypatch.setattr(indexes, "DEAD_SLOTS", 5)
    gallery, live = make_gallery(database), indexes.Indexes(database)
    for number in range(8):
        with database.writing() as connection:
            gallery = galleries.begin_revision(connection, gallery)
            add(connection, gallery, str(number), number, "gone" if number else "kept")
    assert len(live.current(gallery).rows) == 8
    with database.writing() as connection:
        erasing.erase_identity(
            connection, gallery := galleries.begin_revision(connection, gallery), "gone"
        )
    eventually(lambda: len(live.current(gallery).rows) == 1)


def test_rebalanced_pages_keep_no_copy_of_what_is_erased(database, tmp_path):
    """With `secure_delete` alone, a few of these names stay in the file."""
    gallery, rng = make_gallery(database), np.random.default_rng(0)
    names = [f"private-{number:05}" for number in rng.permutation(20_000)]
    with database.writing() as connection:
        new = [NewTracklet(str(n), Labels(name), 1) for n, name in enumerate(names)]
        keys = np.array(tracklets.add(connection, gallery, new, b"digest"))
    order = rng.permutation(len(names))
    for some in np.split(order[:15_000], 150):
        with database.writing() as connection:
            erasing.erase(
                connection, galleries.begin_revision(connection, gallery), *keys[some].tolist()
            )

    def found():
        # Read by another process, since closing the file here would drop SQLite's locks.
        content = subprocess.check_output(["cat", *tmp_path.iterdir()])
        return {name.decode() for name in re.findall(rb"private-\d{5}", content)}

    eventually(lambda: found() == {names[n] for n in order[15_000:]}, 20)
    with database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").all() == [("ok",)]


def test_writes_that_would_wait_behind_too_many_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_WRITES", 1)
    with contextlib.closing(migrated(tmp_path / "db")) as database:
        with database.writing(), pytest.raises(UnavailableError, match="too many writes"):
            make_gallery(database)
        assert make_gallery(database).name == "g"
