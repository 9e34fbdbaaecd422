"""Keeping each gallery's index level with the database."""

import contextlib
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import numpy as np

from resight.domain.changes import Entries
from resight.domain.errors import NotFoundError
from resight.domain.priority import behind_bulk_work
from resight.domain.records import Gallery
from resight.domain.search import Query
from resight.index.ranking import Tuning
from resight.index.set_index import SetIndex
from resight.index.table import Rows
from resight.matching.offsets import Offsets
from resight.matching.projection import Projection
from resight.matching.sets import set_distances
from resight.matching.strays import entries_without_strays
from resight.store import galleries, offsets, vectors
from resight.store.database import Connection, Database

log = logging.getLogger(__name__)

DEAD_SLOTS = 1_000
"""An index with this many erased or superseded slots, and no more live ones, is made afresh."""


@dataclass(frozen=True)
class Live:
    """An index, the state of the gallery that it has reached, and how probes reach its space."""

    gallery: Gallery
    index: SetIndex
    rows: Rows
    """The index as of that state, whatever has been written to it since."""
    projection: Projection | None
    offsets: Offsets


Restore = Callable[[Connection, Gallery], tuple[SetIndex, int] | None]
"""Gives a saved index, and the revision that it had reached."""


class Indexes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._live: dict[int, Live] = {}
        self._locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        self._unanswered: set[tuple[int, int]] = set()
        self._projections: WeakValueDictionary[str, Projection] = WeakValueDictionary()
        self.untidy: set[int] = set()
        """The galleries whose indexes are being made again, or wait to be."""
        self._tidier, self._closed = ThreadPoolExecutor(1, "index"), threading.Event()

    def load_all(self, restore: Restore | None = None) -> None:
        with self._database.reading() as connection:
            for gallery in galleries.page(connection):
                live = None
                if saved := restore and restore(connection, gallery):
                    live = self._from(connection, gallery, *saved)
                if live is None or len(live.rows) - live.rows.dead != gallery.tracklets:
                    live = self._from(connection, gallery, SetIndex(gallery.dimensions), 0)
                self._publish(live)
        _compile()

    def close(self) -> None:
        self._closed.set()
        self._tidier.shutdown(cancel_futures=True)

    def current(self, gallery: Gallery) -> Live:
        """An index that has seen at least this revision of the gallery."""
        live = self._live.get(gallery.id)
        if live and live.gallery.revision >= gallery.revision:
            return live
        with behind_bulk_work(), self._locks[gallery.id], self._database.reading() as connection:
            gallery = galleries.refreshed(connection, gallery)
            live = self._live.get(gallery.id)
            if live and live.gallery.build == gallery.build:
                return self._publish(_caught_up(connection, live, gallery))
            return self._publish(self._from(connection, gallery, SetIndex(gallery.dimensions), 0))

    def answered(self, gallery: Gallery) -> Live:
        """As `current`, but with no wait for this server's writes that are not yet answered."""
        if live := self._live.get(gallery.id):
            missing = range(live.gallery.revision + 1, gallery.revision + 1)
            if all((gallery.id, revision) in self._unanswered for revision in missing):
                return live
        return self.current(gallery)

    @contextlib.contextmanager
    def unanswered(self, gallery: Gallery) -> Iterator[None]:
        """Hold it from before this revision commits until the index has taken it in."""
        self._unanswered.add(revision := (gallery.id, gallery.revision))
        try:
            yield
        finally:
            self._unanswered.discard(revision)

    def every(self) -> list[Live]:
        return list(self._live.copy().values())

    def forget(self, gallery_id: int) -> None:
        with self._locks[gallery_id]:
            self._live.pop(gallery_id, None)

    def projection(self, connection: Connection, gallery: Gallery) -> Projection | None:
        """Galleries on the same projection share one copy of it."""
        if gallery.projection is None:
            return None
        projection = self._projections.get(gallery.projection)
        if projection is None:
            content = galleries.projection_content(connection, gallery.projection)
            projection = self._projections[gallery.projection] = Projection.from_bytes(content)
        return projection

    def _from(self, connection: Connection, gallery: Gallery, index: SetIndex, since: int) -> Live:
        known = offsets.every(connection, gallery)
        _read_changes(connection, gallery, index, known, since)
        if index.outgrown and not index.shortlister:
            index.cover_new_sets(index.trained())
        return Live(gallery, index, index.table.rows, self.projection(connection, gallery), known)

    def _publish(self, live: Live) -> Live:
        self._live[gallery_id := live.gallery.id] = live
        if _is_untidy(live) and gallery_id not in self.untidy and not self._closed.is_set():
            self.untidy.add(gallery_id)
            self._tidier.submit(self._keep_tidying, gallery_id)
        return live

    def _keep_tidying(self, gallery_id: int) -> None:
        """Slow upkeep, done beside the live index so that no request waits for it."""
        try:
            while not self._closed.is_set():
                with self._locks[gallery_id]:
                    if not ((live := self._live.get(gallery_id)) and _is_untidy(live)):
                        self.untidy.discard(gallery_id)
                        return
                self._tidy(live)
        except (NotFoundError, CancelledError):
            pass  # erased or closed meanwhile
        except Exception:
            log.exception("an index could not be tidied; searches stay exact, but slower")
        self.untidy.discard(gallery_id)

    def _tidy(self, live: Live) -> None:
        index = live.index.compacted(live.rows) if _mostly_dead(live) else live.index
        shortlister = index.trained(self._closed) if index.outgrown else None
        with self._locks[live.gallery.id]:
            if (now := self._live.get(live.gallery.id)) is None or now.index is not live.index:
                return
            index.cover_new_sets(shortlister)
            if index is not live.index:
                with self._database.reading() as connection:
                    gallery = galleries.refreshed(connection, live.gallery)
                    if gallery.build == live.gallery.build:
                        self._publish(self._from(connection, gallery, index, live.gallery.revision))


def _caught_up(connection: Connection, live: Live, gallery: Gallery) -> Live:
    since, index, known = live.gallery.revision, live.index, live.offsets
    if live.gallery.generation != gallery.generation:
        known = offsets.every(connection, gallery)
    if since < gallery.revision:
        _read_changes(connection, gallery, index, known, since)
    return replace(live, gallery=gallery, rows=index.table.rows, offsets=known)


def _read_changes(
    connection: Connection, gallery: Gallery, index: SetIndex, known: Offsets, since: int
) -> None:
    for entries in vectors.entries_changed(connection, gallery, since):
        as_given = gallery.descriptor == "external"
        index.table.put(entries if as_given else entries_without_strays(known.corrected(entries)))
    if since:
        index.table.remove(vectors.keys_erased(connection, gallery, since))
    index.cover_new_sets()


def _is_untidy(live: Live) -> bool:
    return live.index.outgrown or _mostly_dead(live)


def _mostly_dead(live: Live) -> bool:
    return live.rows.dead >= max(DEAD_SLOTS, live.gallery.tracklets)


def _compile() -> None:
    """Have Numba compile, or load, every loop now rather than in the first request."""
    ones, index = np.ones(64, np.int64), SetIndex(1, Tuning(1, 1, 1, 1))
    points, blank = np.arange(64, dtype=np.float32)[:, None], list[str | None]([None] * 64)
    index.table.put(
        entries_without_strays(Entries(ones.cumsum(), blank, blank, ones, ones, points))
    )
    index = index.compacted(index.table.rows)
    index.cover_new_sets(index.trained())
    probe = Projection.linear(np.ones((1, 1))).transform(points[:1])
    index.search(probe, Query(1, exclude_cameras=("",), distance="d_min"))
    set_distances(probe, index.search(probe, Query(1)).sets.unpacked())
    assert index.shortlister
    index.shortlister.cells.farthest(ones, ones)
