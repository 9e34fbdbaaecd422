"""An index on disk, so that a restart need not read the whole database.

Files hold one record a slot. They are only appended to, and zeroed where a slot dies. `state.json`
says how much of them counts, and is replaced last. A crash in between leaves a state that is
behind, and catching up from there kills any slot that was zeroed meanwhile. A slot that is half
zeroed fails its checksum, and the snapshot is refused.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from resight.domain.arrays import Flags, Floats, Ints
from resight.index.codebook import Codebook
from resight.index.records import checksums, record_words
from resight.index.set_index import SetIndex
from resight.index.shortlist import Shortlister
from resight.index.table import FACTS, Rows, SetTable

WORDS_AT_ONCE, CODED_AT_ONCE = 2**24, 50_000
"""Each takes a fraction of a second, which is how long a scrub may have to wait."""
READ_AT_ONCE = 500_000
_WORD = 4
_SAVED = np.dtype([("checksum", "<i8"), ("facts", FACTS)])
_PERSONAL = ["key", "identity", "camera", "time"]
_EMPTY: dict[str, Any] = {"slots": 0, "coded": 0, "trained_on": 0, "mark": None}


class Snapshot:
    """One index's files. What they hold of a dead slot is zero, but for its count."""

    def __init__(self, folder: Path, index: SetIndex, saved: dict[str, Any] | None = None) -> None:
        """Without `saved`, it starts from nothing."""
        self.folder, self.index = folder, index
        if saved is None:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(0o700)
        self._state = saved or _EMPTY
        self._slots, self._coded = self._state["slots"], self._state["coded"]
        self._shortlister = index.shortlister if saved else None
        self._scrubbed = 0, 0  # a version, and how many were dead then

    @classmethod
    def load(cls, folder: Path, dimensions: int) -> "Snapshot":
        """Raise OSError or ValueError if the files are not whole."""
        state, index = json.loads((folder / "state.json").read_bytes()), SetIndex(dimensions)
        # The codes come first, so that they have been filed and freed before the sets fill memory.
        index.shortlister, coded = _read_shortlister(folder, state)
        _read_table(folder, state["slots"], index.table)
        if index.shortlister:
            living = np.flatnonzero((rows := index.table.rows).alive(slice(len(coded))))
            if not coded[living].all():
                raise ValueError("a slot has no code")
            index.shortlister.find_centres(rows.sets, living)
        snapshot = cls(folder, index, state)
        snapshot._drop_other_codes()
        return snapshot

    @property
    def mark(self) -> Any:
        """What the last complete `save` was given, or None."""
        return self._state["mark"]

    def is_level(self, index: SetIndex, rows: Rows) -> bool:
        trained_on = index.shortlister.codebook.trained_on if index.shortlister else 0
        saved = (self.index, self._state["slots"], self._scrubbed[1], self._state["trained_on"])
        return saved == (index, len(rows), rows.dead, trained_on) and not self._lacks_codes(rows)

    def save(self, rows: Rows, mark: Any) -> bool:
        """Scrub all that is dead in `rows`, and add some of what is new. Return whether all is in.

        `mark` is any JSON by which the caller will know how far the rows had come.
        """
        self._scrub(rows)
        if self._slots < len(rows):
            self._append(rows)
        if self._slots < len(rows):
            return False
        self._append_codes(rows)
        state = _EMPTY | {"slots": self._slots, "coded": self._coded, "mark": mark}
        if own := self._shortlister:
            state |= {
                "trained_on": int(own.codebook.trained_on),
                "cells": len(own.cells),
                "reach": own.reach,
            }
        if state != self._state:
            with _opened(partial := self.folder / "state.partial") as file:
                file.write(json.dumps(state).encode())
                _finish(file)
            partial.replace(self.folder / "state.json")
            self._state = state
            self._drop_other_codes()
        return not self._lacks_codes(rows)

    def _scrub(self, rows: Rows) -> None:
        version, dead = self._scrubbed
        if rows.dead > dead:
            deaths = rows.deaths[: self._slots]
            dying = np.flatnonzero((deaths > version) & (deaths <= rows.version))
            sets = rows.sets.subset(dying)
            _zero(self.folder / "sets", _WORD * sets.places, _WORD * sets.sizes)
            if self._shortlister:
                size = 3 * self._shortlister.codebook.code_type.itemsize
                _zero(self._codes_file("codes"), size * dying[dying < self._coded], size)
            # Last, since a slot that is loaded with no key is not scrubbed again.
            _zero(self.folder / "facts", _SAVED.itemsize * dying, _SAVED.itemsize - 8)
        self._scrubbed = rows.version, rows.dead

    def _append(self, rows: Rows) -> None:
        first, start = self._slots, rows.places[self._slots]
        slots = slice(first, int(np.searchsorted(rows.places, start + WORDS_AT_ONCE)))
        sets, facts, dead = rows.sets.subset(slots), rows.facts(slots), ~rows.alive(slots)
        sets.copy_to(words := np.empty(sets.sizes.sum(), np.float32))
        if dead.any():
            words[dead.repeat(sets.sizes)] = 0
            facts[_PERSONAL][dead] = 0
        _write(self.folder / "sets", _WORD * start, words)
        saved = np.empty(len(facts), _SAVED)
        saved["checksum"], saved["facts"] = _checksums(facts, words, rows.dimensions), facts
        _write(self.folder / "facts", _SAVED.itemsize * first, saved)
        self._slots = slots.stop

    def _append_codes(self, rows: Rows) -> None:
        if (newest := self.index.shortlister) is not self._shortlister and newest:
            self._shortlister, self._coded = newest, 0
            with _opened(self._codes_file("codebook")) as file:
                np.savez(file, **asdict(newest.codebook))
                _finish(file)
        if self._shortlister and self._lacks_codes(rows):
            codes = self._shortlister.codes(rows.sets, first := self._coded, CODED_AT_ONCE)
            codes[~rows.alive(slice(first, first + len(codes)))] = 0
            _write(self._codes_file("codes"), first * codes[0].nbytes, codes)
            self._coded += len(codes)

    def _lacks_codes(self, rows: Rows) -> bool:
        # Codes that are about to be replaced are not worth a core.
        wanted = self._shortlister is not None and not (self._coded and self.index.outgrown)
        return wanted and self._coded < len(rows)

    def _codes_file(self, kind: str) -> Path:
        assert self._shortlister
        return self.folder / f"{kind}-{self._shortlister.codebook.trained_on}"

    def _drop_other_codes(self) -> None:
        for path in self.folder.glob("code*"):
            if not path.name.endswith(f"-{self._state['trained_on']}"):
                path.unlink()


def _read_shortlister(folder: Path, state: dict[str, Any]) -> tuple[Shortlister | None, Flags]:
    """Also return which slots have a code."""
    if not (trained_on := state["trained_on"]):
        return None, np.empty(0, bool)
    with np.load(folder / f"codebook-{trained_on}") as arrays:
        codebook = Codebook(**{name: array[()] for name, array in arrays.items()})
    with _reading(folder / f"codes-{trained_on}") as read:
        codes = read(np.empty((state["coded"], 3), codebook.code_type))
    coded = codes["cell"][:, 0] != 0
    return Shortlister.restore(codebook, codes, state["cells"], state["reach"]), coded


def _read_table(folder: Path, slots: int, table: SetTable) -> None:
    def fill(words: Floats) -> None:
        if (_checksums(facts, read_sets(words), table.rows.dimensions) != saved["checksum"]).any():
            raise ValueError("a slot is not as it was written")

    with _reading(folder / "facts") as read_facts, _reading(folder / "sets") as read_sets:
        for first in range(0, slots, READ_AT_ONCE):
            saved = read_facts(np.empty(min(READ_AT_ONCE, slots - first), _SAVED))
            if (facts := saved["facts"])["count"].min() < 1:
                raise ValueError("a set is empty")
            table.append(facts, fill, facts["key"] != 0)


def _checksums(facts: NDArray[Any], words: Floats, dimensions: int) -> Ints:
    sums = checksums(words, record_words(facts["count"].copy(), dimensions))
    for name in _PERSONAL:
        sums += facts[name]
    return sums


def _opened(path: Path) -> BinaryIO:
    path.touch(0o600)
    return path.open("r+b")


def _finish(file: BinaryIO) -> None:
    file.truncate()
    os.fsync(file.fileno())


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[Callable[[NDArray[Any]], NDArray[Any]]]:
    """Yield what fills an array. What is left unread is cut off: no scrub would reach it."""

    def read(into: NDArray[Any]) -> NDArray[Any]:
        if file.readinto(into.reshape(-1).view(np.uint8).data) != into.nbytes:
            raise ValueError(f"{path.name} is cut short")
        return into

    with path.open("r+b") as file:
        yield read
        file.truncate()


def _write(path: Path, start: int, array: NDArray[Any]) -> None:
    with _opened(path) as file:
        file.seek(start)
        file.write(array.reshape(-1).view(np.uint8).data)
        _finish(file)


def _zero(path: Path, starts: Ints, sizes: Ints | int) -> None:
    if len(starts):
        with path.open("r+b", buffering=0) as file:
            for start, size in np.broadcast(starts, sizes):
                file.seek(start)
                file.write(bytes(size))
            os.fsync(file.fileno())
