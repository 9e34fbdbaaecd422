"""A data set's folders and pictures, in natural order and without desktop litter."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from resight.media.paths import is_litter, natural_key

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".avif", ".ppm")


def folders(parent: Path) -> list[Path]:
    return [parent / entry.name for entry in _entries(parent) if entry.is_dir()]


def pictures(parent: Path) -> tuple[Path, ...]:
    return tuple(
        parent / entry.name
        for entry in _entries(parent)
        if entry.name.lower().endswith(SUFFIXES) and not entry.is_dir()
    )


def named(parent: Path, pattern: str) -> Iterator[tuple[re.Match[str], Path]]:
    """The pictures whose names start with `pattern`, each with its match."""
    expression = re.compile(pattern)
    return ((match, path) for path in pictures(parent) if (match := expression.match(path.name)))


def _entries(parent: Path) -> list[os.DirEntry[str]]:
    if not parent.is_dir():
        return []
    with os.scandir(parent) as listing:
        entries = [entry for entry in listing if not is_litter(entry.name)]
    return sorted(entries, key=lambda entry: natural_key(entry.name))
