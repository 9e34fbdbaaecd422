"""Files in the order, and with the omissions, that a person looking at a folder would expect."""

import re
from pathlib import Path

from resight.domain.errors import InvalidInputError
from resight.domain.uploads import Upload

_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}
_PICTURE_NAME = re.compile(r"\.(jpe?g|png|webp|avif|hei[cf]|bmp|tiff?|gif|p[bgnp]m)", re.IGNORECASE)
_PICTURE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|....ftypavi[fs]|BM....\0{4}|II\*\0|MM\0\*|GIF8[79]a"
    rb"|P[56]\s+[0-9#]",
    re.DOTALL,
)
_SEQUENCE_NAME = re.compile(r"\.(zip|mp4|m4v|mov|mkv|webm|avi|ts)", re.IGNORECASE)
_SEQUENCE_START = re.compile(rb"PK\x03\x04|....ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ", re.DOTALL)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sort `frame2` before `frame10`."""
    parts = re.split(r"([0-9]{1,40})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_litter(name: str) -> bool:
    """Whether a file or folder name is one that desktops leave behind."""
    return name.startswith(".") or name.casefold() in _LITTER


def listed(folder: Path) -> list[Path]:
    """What is in a folder, in natural order and without litter."""
    paths = (path for path in folder.iterdir() if not is_litter(path.name))
    return sorted(paths, key=lambda path: natural_key(path.name))


def is_picture(file: Path) -> bool:
    """Whether it is meant as one. The name counts too, or a ruined frame would go unnoticed."""
    return bool(_PICTURE_NAME.fullmatch(file.suffix) or _PICTURE_START.match(_start(file)))


def is_sequence(file: Path) -> bool:
    """Whether it is meant as a clip, or as a zip of crops."""
    return bool(_SEQUENCE_NAME.fullmatch(file.suffix) or _SEQUENCE_START.match(_start(file)))


def frames_in(folder: Path) -> list[Path]:
    """The pictures alone of a folder of footage."""
    frames = [path for path in listed(folder) if not path.is_dir() and is_picture(path)]
    if not frames:
        detail = f"{folder}: the folder holds no pictures; give the folder of frames, such as img1"
        raise InvalidInputError("empty_folder", detail)
    return frames


def read_uploads(path: Path) -> list[Upload]:
    """Read one file, or the files of one folder in natural order."""
    if not path.is_dir():
        return [Upload(path.name, path.read_bytes())]
    files = [file for file in listed(path) if file.is_file()]
    if not files:
        detail = f"{path}: the folder holds no files; give the folder of one tracklet's crops"
        raise InvalidInputError("empty_folder", detail)
    return [Upload(file.name, file.read_bytes()) for file in files]


def _start(file: Path) -> bytes:
    if not file.is_file():  # reading a pipe would never end
        return b""
    with file.open("rb") as stream:
        return stream.read(16)
