"""Blanking the unused middle of SQLite's b-tree pages (sqlite.org/fileformat2.html, 1.6 and 4.1).

`secure_delete` zeroes a row where it lies. But a page that is rebalanced keeps old copies of rows
in the gap between its cell pointers and its cells, and those outlast the rows. Only VACUUM removes
them, by rewriting the whole file. SQLite never reads the gap, so it can be blanked directly.
"""

import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from resight.domain.priority import giving_way

PAGE_BYTES = 16_384
"""Several sets of embeddings fit a page."""
_LOG_HEADER, _FRAME_HEADER = 32, 24
_HEADER_BY_KIND = {2: 12, 5: 12, 10: 8, 13: 8}


def logged_pages(log: Path) -> set[int]:
    """The numbers of the pages that the write-ahead log has held since it was last emptied."""
    if not log.exists():
        return set()
    with log.open("rb", buffering=0) as file:
        starts = range(_LOG_HEADER, os.fstat(file.fileno()).st_size, _FRAME_HEADER + PAGE_BYTES)
        return {int.from_bytes(_read(file, start, 4)) for start in giving_way(starts)}


def blank_gaps(database: BinaryIO, numbers: Iterable[int]) -> None:
    """No checkpoint may run meanwhile. Readers and a crash do no harm."""
    if int.from_bytes(_read(database, 16, 2)) != PAGE_BYTES:
        return
    pages = os.fstat(database.fileno()).st_size // PAGE_BYTES
    for number in giving_way(sorted(number for number in numbers if 1 < number <= pages)):
        header = _read(database, start := (number - 1) * PAGE_BYTES, 8)
        kind, _, cells, first_cell = struct.unpack_from(">BHHH", header)
        # Any other kind of page begins with the number of a page.
        if kind in _HEADER_BY_KIND and int.from_bytes(header[:4]) > pages:
            pointers_end = _HEADER_BY_KIND[kind] + 2 * cells
            blank = bytes(max(0, min(first_cell, PAGE_BYTES) - pointers_end))
            if _read(database, start + pointers_end, len(blank)) != blank:
                database.seek(start + pointers_end)
                database.write(blank)
    os.fsync(database.fileno())


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)
