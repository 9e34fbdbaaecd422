"""Rendered figures as the files that users send."""

import functools
import io
import zipfile

import av
import numpy as np
from PIL import Image

from resight.media.figures import walk


def saved(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


@functools.cache
def crops(person, camera=0, frames=1, seed=0):
    """Return (name, PNG) pairs, named so that plain sorting would disorder them."""
    figures = walk(person, camera, frames, seed=seed, phase=seed / 3)
    return tuple((f"frame{n}.png", saved(crop, compress_level=1)) for n, crop in enumerate(figures))


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def clip(frames, container="mp4", codec="libx264", rate=25, rotation=0):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, options={"crf": "10"})
        stream.height, stream.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame))))
        output.mux(stream.encode())
    return buffer.getvalue()


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@functools.cache
def scene(people=3, frames=12):
    """Return full frames with people side by side, and MOT text. Person n enters at frame 2n."""
    figures = [walk(person, 0, frames) for person in range(people)]
    height, width = figures[0][0].shape[:2]
    pictures = np.full((frames, height + 32, (width + 16) * people, 3), 90, np.uint8)
    rows = []
    for person, own in enumerate(figures):
        left = 8 + (width + 16) * person
        for frame in range(2 * person, frames):
            pictures[frame, 16:-16, left : left + width] = own[frame]
            rows.append(f"{frame + 1},{person + 1},{left},16,{width},{height},1,-1,-1,-1\n")
    return pictures, "".join(rows).encode()
