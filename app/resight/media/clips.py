"""Cropped video clips of one person."""

import io
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer

from resight.domain.arrays import Crop
from resight.domain.errors import InvalidInputError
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


def decode_clip(upload: Upload) -> Decoded:
    try:
        source = io.BytesIO(upload.content)
        with av.open(source, "r", options=_OPTIONS, metadata_errors="ignore") as container:
            return _decode(upload.name, container)
    except av.FFmpegError as error:
        raise _damaged(upload.name, str(error.strerror)) from None


def _decode(name: str, container: InputContainer) -> Decoded:
    if not container.streams.video or not container.streams.video[0].codec_context:
        raise InvalidInputError("no_video", f"{name}: the file holds no video that can be decoded")
    stream = container.streams.video[0]
    if stream.width:
        check_footage(name, stream.width, stream.height, stream.frames)
    frames: list[Crop] = []
    times: list[float] = []
    end = 0.0
    for packet in container.demux():
        if packet.is_corrupt:
            raise _damaged(name, "a packet is incomplete")
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == stream.index:
            for frame in stream.decode(packet):
                check_footage(name, frame.width, frame.height, len(frames) + 1)
                frames.append(_upright(frame))
                if frame.pts is not None:
                    times.append(frame.time)
    if not frames:
        raise _damaged(name, "it has no frames")
    span = max(times, default=0) - min(times, default=0)
    fps = (len(times) - 1) / span if span > 0 else None
    # FFmpeg ends a cut-off file without complaint; only the header knows that there was more.
    declared = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        declared = float(stream.frames * stream.time_base)
    if end < declared - max(0.2, 3 / (fps or 1)):
        raise _damaged(name, f"it ends after {end:.1f} s of {declared:.1f} s")
    return Decoded(frames, fps)


def _upright(frame: av.VideoFrame) -> Crop:
    turns = round(frame.rotation / 90)
    height, width = LARGEST[::-1] if turns % 2 else LARGEST
    pixels = frame.to_ndarray(
        width=min(width, frame.width),
        height=min(height, frame.height),
        format="rgb24",
        interpolation="AREA",
    )
    return np.ascontiguousarray(np.rot90(pixels, turns), np.uint8)


def _damaged(name: str, cause: str) -> InvalidInputError:
    return InvalidInputError("damaged_clip", f"{name}: the clip is damaged or cut short ({cause})")
