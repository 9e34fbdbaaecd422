"""Files in the order, and with the omissions, that a person looking at a folder would expect."""

import re
from pathlib import Path

from resight.domain.errors import InvalidInputError
from resight.domain.uploads import Upload

_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sort `frame2` before `frame10`."""
    parts = re.split(r"([0-9]{1,40})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_litter(name: str) -> bool:
    """Whether a file or folder name is one that desktops leave behind."""
    return name.startswith(".") or name.casefold() in _LITTER


def read_uploads(path: Path) -> list[Upload]:
    """Read one file, or the files of one folder in natural order."""
    if not path.is_dir():
        return [Upload(path.name, path.read_bytes())]
    files = [file for file in path.iterdir() if file.is_file() and not is_litter(file.name)]
    if not files:
        detail = f"{path}: the folder holds no files; give the folder of one tracklet's crops"
        raise InvalidInputError("empty_folder", detail)
    files.sort(key=lambda file: natural_key(file.name))
    return [Upload(file.name, file.read_bytes()) for file in files]
