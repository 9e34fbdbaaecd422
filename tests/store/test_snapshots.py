"""Starting from snapshots, with a real database beside them."""

import contextlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from resight.domain.records import Labels, Make
from resight.domain.search import Query
from resight.index.ranking import Tuning
from resight.services import probes, search, snapshots
from resight.services.galleries import revising
from resight.services.indexes import Indexes
from resight.services.metrics import Metrics
from resight.store import erasing, galleries, tracklets, vectors
from resight.store.tracklets import NewTracklet
from tests.calls import eventually, on_disk
from tests.databases import migrated


@pytest.fixture(autouse=True)
def _small_and_quick(monkeypatch):
    monkeypatch.setattr(snapshots, "FEWEST_TRACKLETS", 2)
    monkeypatch.setattr(snapshots, "ROUND_SECONDS", 0.01)


class Site:
    def __init__(self, folder, database):
        self.database, self.indexes = database, Indexes(database)
        self.snapshots = snapshots.Snapshots(folder, database, self.indexes)
        self.service = SimpleNamespace(database=database, indexes=self.indexes, metrics=Metrics())
        with database.writing() as connection:
            make = Make(descriptor="external", dimensions=1)
            (self.gallery,) = galleries.page(connection) or [
                galleries.create(connection, "g", make)
            ]

    def add(self, *values):
        with revising(self.service, self.gallery) as (connection, gallery):
            new = [NewTracklet(str(value), Labels(), 1) for value in values]
            keys = tracklets.add(connection, gallery, new, b"")
            sets = dict(zip(keys, np.float32(values)[:, None, None], strict=True))
            vectors.put_embeddings(connection, gallery.build, sets)

    def erase(self, value):
        with revising(self.service, self.gallery) as (connection, gallery):
            erasing.erase(connection, gallery, tracklets.get(connection, gallery, str(value)).key)

    def values(self):
        with self.database.reading() as connection:
            live = self.indexes.answered(galleries.named(connection, "g"))
        return live.index.search(np.float32([[0]]), Query(), rows=live.rows).distances.tolist()


@contextlib.contextmanager
def started(folder):
    with contextlib.closing(migrated(folder / "db")) as database:
        site = Site(folder, database)
        with contextlib.closing(site.indexes), contextlib.closing(site.snapshots):
            yield site


def trace(value):
    return np.float32(value).tobytes()


def test_a_start_reads_only_what_its_snapshot_lacks_and_scrubs_the_rest(tmp_path, monkeypatch):
    with started(tmp_path) as site:
        site.add(1, 1234.5, 3)
        site.snapshots.close()  # as if it were killed before the next round
        site.erase(1234.5)
        site.add(4)
    assert on_disk(tmp_path / "indexes", trace(1234.5))
    read, entries = [], vectors._entries
    monkeypatch.setattr(vectors, "_entries", lambda *got: read.extend(got[0]) or entries(*got))
    with started(tmp_path) as site:
        assert (site.values(), len(read)) == ([1, 3, 4], 1)
        eventually(lambda: not site.snapshots.behind())
        assert not on_disk(tmp_path / "indexes", trace(1234.5))
        site.add(5678.5)
        eventually(lambda: on_disk(tmp_path / "indexes", trace(5678.5)))
        site.erase(5678.5)
        eventually(lambda: not on_disk(tmp_path / "indexes", trace(5678.5)), 10)
        site.indexes.forget(site.gallery.id)
        eventually(lambda: not any((tmp_path / "indexes").iterdir()), 10)


@pytest.mark.parametrize("later", [(), (7,)], ids=["as it was", "written to since"])
def test_a_snapshot_is_not_trusted_with_a_database_that_was_put_back(tmp_path, later):
    (old := tmp_path / "old").mkdir()
    with started(tmp_path) as site:
        site.add(1, 2)
    shutil.copy(tmp_path / "db", old)
    with started(tmp_path) as site:
        site.add(3)
    with started(old) as site:
        for value in later:
            site.add(value)
    shutil.copy(old / "db", tmp_path)
    with started(tmp_path) as site:
        assert site.values() == [1, 2, *later]


@pytest.mark.parametrize("name", ["state.json", "sets"])
def test_a_damaged_snapshot_costs_only_time(tmp_path, name):
    with started(tmp_path) as site:
        site.add(1, 2)
    (path,) = tmp_path.glob(f"indexes/*/{name}")
    path.write_bytes(b"{")
    with started(tmp_path) as site:
        assert site.values() == [1, 2]
    assert len(path.read_bytes()) > 1


def test_a_snapshot_that_cannot_be_written_is_removed(tmp_path):
    with started(tmp_path) as site:
        site.add(1, 2)
        eventually(lambda: not site.snapshots.behind())
        (path,) = tmp_path.glob("indexes/*/facts")
        path.unlink()
        path.mkdir()
        site.erase(2)
        eventually(lambda: not path.parent.exists(), 10)
        assert site.values() == [1]


def test_a_second_server_in_the_folder_scrubs_once_the_first_has_gone(tmp_path):
    with started(tmp_path) as site:
        site.add(1, 2, 1234.5)
        eventually(lambda: not site.snapshots.behind())
        second = Site(tmp_path, site.database)
        with contextlib.closing(second.snapshots):
            site.snapshots.close()
            second.erase(1234.5)
            eventually(lambda: not on_disk(tmp_path / "indexes", trace(1234.5)), 10)


def test_an_index_that_holds_what_the_database_never_did_is_loaded_again(tmp_path):
    with started(tmp_path) as site:
        site.add(1, 2)
        with site.database.writing() as connection:
            connection.exec_driver_sql("DELETE FROM tracklets WHERE id = '1'")
        probe = probes.from_vectors(site.gallery, [[0]])
        found = search.search(site.service, site.gallery, probe, Query())
        assert [match["tracklet_id"] for match in found.matches] == ["2"]


def test_a_search_does_not_wait_for_a_write_that_is_not_yet_answered(tmp_path, monkeypatch):
    reading, go, entries = threading.Event(), threading.Event(), vectors._entries
    with started(tmp_path) as site, ThreadPoolExecutor(1) as pool:
        site.add(1)
        monkeypatch.setattr(
            vectors, "_entries", lambda *got: reading.set() or (go.wait(10) and entries(*got))
        )
        write = pool.submit(site.add, 2)
        assert reading.wait(10)
        assert site.values() == [1]
        go.set()
        write.result()
        assert site.values() == [1, 2]


def test_a_server_that_writes_no_snapshot_keeps_no_codes_for_one(tmp_path):
    with started(tmp_path) as site:
        second = Site(tmp_path, site.database)
        with contextlib.closing(second.indexes), contextlib.closing(second.snapshots):
            second.add(*range(Tuning().scan_below))
            (live,) = second.indexes.every()
            eventually(lambda: live.index.shortlister and not live.index.shortlister._unsaved, 20)
