"""Video files, read in order, and cropped clips of one person."""

import contextlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from resight.domain.arrays import Crop
from resight.domain.errors import InvalidInputError
from resight.domain.selection import DEFAULT_FPS
from resight.domain.uploads import Upload
from resight.media.images import LARGEST, check_footage

# Playlist and concat demuxers open other files and URLs, so only plain containers are named.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "none"}


@dataclass(frozen=True)
class Decoded:
    frames: list[Crop]
    fps: float | None = None


def is_clip(content: bytes) -> bool:
    if content[4:8] == b"ftyp":  # AVIF and HEIC photographs use MP4's container too
        return content[8:12] not in (b"avif", b"heic", b"heix", b"mif1")
    return (
        content[4:8] in (b"moov", b"mdat", b"wide")
        or content.startswith(b"\x1a\x45\xdf\xa3")
        or (content.startswith(b"RIFF") and content[8:12] == b"AVI ")
        or content[: 4 * 188 : 188] == b"GGGG"  # MPEG-TS has a sync byte in each packet
    )


class Video:
    """One pass over a container's first video stream."""

    def __init__(self, name: str, container: InputContainer) -> None:
        if not container.streams.video or not container.streams.video[0].codec_context:
            detail = f"{name}: the file holds no video that can be decoded"
            raise InvalidInputError("no_video", detail)
        self.name = name
        self.container = container
        self.stream = container.streams.video[0]
        self.fps = float(self.stream.average_rate or self.stream.guessed_rate or DEFAULT_FPS)
        self.packets = self._demux()
        """Raises at its end if the file is cut short, whether or not anything was decoded."""

    def frames(self) -> Iterator[tuple[av.VideoFrame, float]]:
        """Yield each frame with its time in seconds from the first. Times always rise."""
        time: Fraction | float | None = None
        before = None
        for packet in self.packets:
            for frame in self.stream.decode(packet):
                # AVI stores only the order of decoding, and FFmpeg's guess at the rest is unsorted.
                ticks = frame.dts if self.container.format.name == "avi" else frame.pts
                stamp = None if ticks is None else ticks * (self.stream.time_base or 0)
                step = 0 if stamp is None or before is None else stamp - before
                time = 0 if time is None else time + (step if step > 0 else 1 / self.fps)
                before = stamp
                yield frame, float(time)
        if time is None:
            raise _damaged(self.name, "it has no frames")

    def _demux(self) -> Iterator["av.Packet[Any]"]:
        end = 0.0
        for packet in self.container.demux():
            if packet.is_corrupt:
                raise _damaged(self.name, "a packet is incomplete")
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == self.stream.index:
                yield packet
        # FFmpeg ends a cut-off file without complaint; only the header knows that there was more.
        declared = (self.container.duration or 0) / av.time_base
        if self.container.format.name == "avi" and self.stream.time_base:
            declared = float(self.stream.frames * self.stream.time_base)
        if end < declared - max(0.2, 3 / self.fps):
            raise _damaged(self.name, f"it ends after {end:.1f} s of {declared:.1f} s")


@contextlib.contextmanager
def open_video(source: BinaryIO, name: str) -> Iterator[Video]:
    try:
        with av.open(source, "r", options=_OPTIONS, metadata_errors="ignore") as container:
            yield Video(name, container)
    except av.FFmpegError as error:
        raise _damaged(name, str(error.strerror)) from None


def quarter_turns(frame: av.VideoFrame) -> int:
    """Anticlockwise, to bring the frame upright."""
    return round(frame.rotation / 90)


def decode_clip(upload: Upload) -> Decoded:
    frames: list[Crop] = []
    span = 0.0
    with open_video(io.BytesIO(upload.content), upload.name) as video:
        if video.stream.width:
            check_footage(upload.name, video.stream.width, video.stream.height, video.stream.frames)
        for frame, time in video.frames():
            check_footage(upload.name, frame.width, frame.height, len(frames) + 1)
            frames.append(_upright(frame))
            span = time
    return Decoded(frames, (len(frames) - 1) / span if span else None)


def _upright(frame: av.VideoFrame) -> Crop:
    turns = quarter_turns(frame)
    height, width = LARGEST[::-1] if turns % 2 else LARGEST
    pixels = frame.to_ndarray(
        width=min(width, frame.width),
        height=min(height, frame.height),
        format="rgb24",
        interpolation="AREA",
    )
    return np.ascontiguousarray(np.rot90(pixels, turns), np.uint8)


def _damaged(name: str, cause: str) -> InvalidInputError:
    return InvalidInputError("damaged_clip", f"{name}: the video is damaged or cut short ({cause})")
