"""Float32 arrays on disk by key, in one SQLite file, so that a write is whole or absent."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from resight.domain.arrays import Floats
from resight.domain.errors import UnavailableError

FILE = "descriptors.sqlite"
SCHEMA = """CREATE TABLE IF NOT EXISTS arrays
    (key BLOB PRIMARY KEY, note TEXT NOT NULL, rows INTEGER NOT NULL, content BLOB NOT NULL)"""


class Cached(NamedTuple):
    values: Floats
    """[rows, columns]"""
    note: str = ""


def key_of(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


@dataclass(frozen=True)
class Cache:
    database: sqlite3.Connection

    @classmethod
    @contextlib.contextmanager
    def open(cls, folder: Path) -> Iterator["Cache"]:
        # Descriptors identify people, so nobody else may read them. Journals copy this mode.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / FILE
        path.touch(mode=0o600)
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=60)) as database:
                database.execute(SCHEMA)
                yield cls(database)
        except sqlite3.Error as error:
            detail = f"cannot use the cache {path} ({error}): delete it, or give another --cache"
            raise UnavailableError("bad_cache", detail) from None

    def __contains__(self, key: bytes) -> bool:
        return bool(self.database.execute("SELECT 1 FROM arrays WHERE key = ?", [key]).fetchone())

    def __getitem__(self, key: bytes) -> Cached:
        query = "SELECT note, rows, content FROM arrays WHERE key = ?"
        found = self.database.execute(query, [key]).fetchone()
        if found is None:
            raise KeyError(key)
        note, rows, content = found
        return Cached(np.frombuffer(content, "<f4").reshape(rows, -1), note)

    def update(self, items: Iterable[tuple[bytes, Cached]]) -> None:
        rows = (
            (key, note, len(values), values.astype("<f4", copy=False).tobytes())
            for key, (values, note) in items
        )
        with self.database:
            self.database.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?, ?, ?)", rows)
