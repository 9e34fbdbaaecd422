"""Keeping each gallery's index level with the database."""

import logging
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import numpy as np

from resight.domain.errors import NotFoundError
from resight.domain.records import Gallery
from resight.domain.search import Query
from resight.index.set_index import SetIndex
from resight.index.table import Rows
from resight.matching.offsets import Offsets
from resight.matching.projection import Projection
from resight.matching.strays import entries_without_strays, without_strays
from resight.store import galleries, offsets, vectors
from resight.store.database import Connection, Database

log = logging.getLogger(__name__)

DEAD_SLOTS = 1_000
"""An index with this many erased or superseded slots, and no more live ones, is loaded afresh."""


@dataclass(frozen=True)
class Live:
    """An index, the state of the gallery that it has reached, and how probes reach its space."""

    gallery: Gallery
    index: SetIndex
    rows: Rows
    """The index as of that state, whatever has been written to it since."""
    projection: Projection | None
    offsets: Offsets


class Indexes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._live: dict[int, Live] = {}
        self._locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        self._projections: WeakValueDictionary[str, Projection] = WeakValueDictionary()
        self._tidier = ThreadPoolExecutor(1, "index")

    def load_all(self) -> None:
        with self._database.reading() as connection:
            for gallery in galleries.page(connection):
                self._live[gallery.id] = self._loaded(connection, gallery)
        # Compile the distance loops now, rather than in the first search.
        empty = SetIndex(1)
        empty.search(without_strays(np.zeros((1, 1), np.float32)), Query()).sets.means()

    def close(self) -> None:
        self._tidier.shutdown(cancel_futures=True)

    def current(self, gallery: Gallery) -> Live:
        """An index that has seen at least this revision of the gallery."""
        live = self._live.get(gallery.id)
        if live and live.gallery.revision >= gallery.revision:
            return live
        with self._locks[gallery.id], self._database.reading() as connection:
            gallery = galleries.refreshed(connection, gallery)
            live = self._live.get(gallery.id)
            if live and live.gallery.build == gallery.build:
                live = _caught_up(connection, live, gallery)
            else:
                live = self._loaded(connection, gallery)
            self._live[gallery.id] = live
        if live.index.behind or _mostly_dead(live):
            self._tidier.submit(self._tidy, gallery.id)
        return live

    def loaded(self) -> set[int]:
        return set(self._live.copy())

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

    def _loaded(self, connection: Connection, gallery: Gallery) -> Live:
        index, known = SetIndex(gallery.dimensions), offsets.every(connection, gallery)
        _read_changes(connection, gallery, index, known, since=0)
        if index.behind:
            index.extend_shortlister()
        return Live(gallery, index, index.table.rows, self.projection(connection, gallery), known)

    def _tidy(self, gallery_id: int) -> None:
        """Slow upkeep, done beside the live index so that no request waits for it."""
        try:
            live = self._live.get(gallery_id)
            if live and _mostly_dead(live):
                with self._database.reading() as connection:
                    fresh = self._loaded(connection, galleries.refreshed(connection, live.gallery))
                with self._locks[gallery_id]:
                    if (now := self._live.get(gallery_id)) and now.index is live.index:
                        self._live[gallery_id] = fresh
            elif live and live.index.behind:
                live.index.extend_shortlister()
        except NotFoundError:
            pass  # erased meanwhile
        except Exception:
            log.exception("an index could not be tidied; searches stay exact, but slower")


def _caught_up(connection: Connection, live: Live, gallery: Gallery) -> Live:
    since, index, known = live.gallery.revision, live.index, live.offsets
    if live.gallery.generation != gallery.generation:
        known = offsets.every(connection, gallery)
    if since < gallery.revision:
        _read_changes(connection, gallery, index, known, since)
        index.table.remove(vectors.keys_erased(connection, gallery, since))
    return replace(live, gallery=gallery, rows=index.table.rows, offsets=known)


def _read_changes(
    connection: Connection, gallery: Gallery, index: SetIndex, known: Offsets, since: int
) -> None:
    for entries in vectors.entries_changed(connection, gallery, since):
        as_given = gallery.descriptor == "external"
        index.table.put(entries if as_given else entries_without_strays(known.corrected(entries)))


def _mostly_dead(live: Live) -> bool:
    return live.index.table.dead >= max(DEAD_SLOTS, live.gallery.tracklets)
