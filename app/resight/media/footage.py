"""Full-frame footage, a video or a zip of pictures, as a stream of upright frames."""

import contextlib
import functools
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from resight.domain import limits
from resight.domain.arrays import Bytes
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.selection import DEFAULT_FPS
from resight.media.archives import is_zip, read_member
from resight.media.clips import Video, is_clip, open_video, quarter_turns
from resight.media.images import CLIP_FORMATS, check_size, open_picture, reading, upright
from resight.media.paths import is_litter, natural_key


@dataclass(frozen=True)
class Frame:
    time: float
    """Seconds from the first frame."""
    size: tuple[int, int]
    """Upright (height, width). It is the same throughout the footage."""
    pixels: Callable[[], Bytes]
    """Gives [height, width, 3], RGB. The conversion is paid for on each call, and only then."""


@dataclass(frozen=True)
class Footage:
    fps: float
    most_frames: int | None
    """Where the file says how many it has. Some of those may not be shown."""
    frames: Iterator[Frame]
    """At least one."""
    rest: Iterator[object]
    """Passes over the frames not yet taken without decoding them, and raises if cut short."""


@contextlib.contextmanager
def open_footage(source: BinaryIO, name: str, fps: float | None = None) -> Iterator[Footage]:
    """`fps`, where given, replaces a video's own timestamps."""
    source.seek(0)
    head = source.read(1024)
    source.seek(0)
    if is_zip(head):
        with _open_zip(source, name) as archive:
            members, fps = _members(name, archive), fps or DEFAULT_FPS
            yield Footage(fps, len(members), _pictures(name, archive, members, fps), iter(()))
    elif is_clip(head):
        with open_video(source, name) as video:
            yield Footage(fps or video.fps, _most_frames(video), _frames(video, fps), video.packets)
    elif not head:
        raise InvalidInputError("empty_file", f"{name}: the file is empty")
    else:
        detail = f"{name}: not a video ({CLIP_FORMATS}) or a zip of frames"
        raise InvalidInputError("not_footage", detail)


def _most_frames(video: Video) -> int | None:
    # A fragmented MP4 counts its first fragment alone, which its duration gives away.
    stream = video.stream
    seconds = float((stream.duration or 0) * (stream.time_base or 0))
    return stream.frames if seconds and stream.frames > max(0, seconds * video.fps - 1) else None


def _frames(video: Video, fps: float | None) -> Iterator[Frame]:
    def convert(frame: av.VideoFrame) -> Bytes:
        # Trackers see a stream that changes its size as scaled to the first frame's.
        picture = reformatter.reformat(frame, width, height, "rgb24")
        return np.rot90(np.asarray(picture.to_ndarray(), np.uint8), turns)

    reformatter = VideoReformatter()
    if video.stream.width:
        check_size(video.name, video.stream.width, video.stream.height, limits.CLIP_FRAME_PIXELS)
    for index, (frame, time) in enumerate(video.frames()):
        check_size(video.name, frame.width, frame.height, limits.CLIP_FRAME_PIXELS)
        if index == 0:
            height, width, turns = frame.height, frame.width, quarter_turns(frame)
        size = (width, height) if turns % 2 else (height, width)
        yield Frame(index / fps if fps else time, size, functools.partial(convert, frame))


class _Bounded:
    """Opening a zip reads and parses its whole directory, so the size of a read is limited."""

    def __init__(self, source: BinaryIO, name: str) -> None:
        self._source, self._name = source, name
        self.seek, self.tell, self.seekable = source.seek, source.tell, source.seekable

    def read(self, size: int = -1, /) -> bytes:
        if size > limits.FOOTAGE_ZIP_READ_BYTES:
            detail = f"{self._name}: the zip has too many members; send a video, or several zips"
            raise TooLargeError("too_many_frames", detail)
        return self._source.read(size)


@contextlib.contextmanager
def _open_zip(source: BinaryIO, name: str) -> Iterator[zipfile.ZipFile]:
    with _unzipping(name):
        archive = zipfile.ZipFile(_Bounded(source, name))
    with archive:
        yield archive


@contextlib.contextmanager
def _unzipping(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        detail = f"{name}: the archive is damaged or cut short ({error})"
        raise InvalidInputError("damaged_archive", detail) from None


def _members(name: str, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members, folders = [], set()
    for member in archive.infolist():
        path = member.filename.replace("\\", "/")
        parts = PurePosixPath(path).parts
        if parts and not path.endswith("/") and not any(map(is_litter, parts)):
            _check_member(f"{name}: {member.filename}", member)
            members.append(member)
            folders.add(parts[:-1])
    if not members:
        raise InvalidInputError("empty_archive", f"{name}: the zip holds no pictures")
    if len(folders) > 1:
        first, second = ("/".join(folder) for folder in sorted(folders)[:2])
        detail = f"{name}: the zip has files in several folders ({first!r}, {second!r})"
        raise InvalidInputError("several_folders", f"{detail}; send the folder of frames alone")
    return sorted(members, key=lambda member: natural_key(member.filename))


def _check_member(name: str, member: zipfile.ZipInfo) -> None:
    if member.flag_bits & 1:
        raise InvalidInputError("encrypted_archive", f"{name}: the archive needs a password")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        detail = f"{name}: only stored and deflated members are read"
        raise InvalidInputError("unsupported_compression", detail)
    if member.file_size > (most := limits.FOOTAGE_ZIP_READ_BYTES):
        detail = f"{name}: it is over the limit of {most // limits.MIB} MiB for a frame"
        raise TooLargeError("archive_too_large", detail)


def _pictures(
    name: str, archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], fps: float
) -> Iterator[Frame]:
    """Every header is read: a stray file would shift the number of each frame after it."""
    for index, member in enumerate(members):
        shown = f"{name}: {member.filename}"
        with _unzipping(shown):
            picture = open_picture(shown, read_member(archive, member))
        check_size(shown, *picture.size, limits.CLIP_FRAME_PIXELS)
        if index == 0:
            stored, size = picture.size, _decode(shown, picture).shape
        elif picture.size != stored:
            detail = "{}: it is {}x{}, but the first frame is {}x{}"
            raise InvalidInputError("mixed_sizes", detail.format(shown, *picture.size, *stored))
        pixels = functools.partial(_decode, shown, picture, size)
        yield Frame(index / fps, (size[0], size[1]), pixels)


def _decode(name: str, picture: Image.Image, shape: tuple[int, ...] | None = None) -> Bytes:
    with reading(name):
        pixels = upright(picture)
    if shape and pixels.shape != shape:
        raise InvalidInputError("mixed_sizes", f"{name}: it is turned unlike the first frame")
    return pixels
