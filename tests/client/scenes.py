"""Footage of two rendered figures, and its tracks."""

import functools

import numpy as np

from resight.media.figures import walk
from tests.files import clip, saved

BOXES = {1: (8, 16, 64, 128), 2: (96, 16, 64, 128)}
FRAMES = 8


@functools.cache
def walker(person):
    return np.array(walk(person, frames=FRAMES))


def scene():
    frames = np.full((FRAMES, 160, 176, 3), 120, np.uint8)
    for person, (left, top, width, height) in BOXES.items():
        frames[:, top : top + height, left : left + width] = walker(person)
    return frames


def write_sequence(folder):
    """Write gate.mp4, the same frames in img1, and tracks.txt, whose track 3 is out of view."""
    (folder / "img1").mkdir()
    for number, frame in enumerate(scene(), 7):  # so that plain sorting would disorder them
        (folder / f"img1/{number}.png").write_bytes(saved(frame, compress_level=1))
    (folder / "img1/seqinfo.ini").write_text("[Sequence]")
    (folder / "gate.mp4").write_bytes(clip(scene()))
    rows = [(frame + 1, track, *box) for frame in range(FRAMES) for track, box in BOXES.items()]
    rows.append((1, 3, 500, 500, 64, 128))
    (folder / "tracks.txt").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return folder
