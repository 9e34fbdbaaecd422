"""Rendered figures as a camera's footage, with the tracks that a tracker would give for it."""

from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from resight.domain.arrays import Crop

FPS = 25
PIXELS_A_FRAME = 8
FRAMES_APART = 16
MARGIN = 16


def write_scene(walks: Sequence[Sequence[Crop]], footage: Path, tracks: Path) -> None:
    """Each walk crosses the frame in turn, as track 1, 2 and so on. All are of one size."""
    (height, width, _), length = walks[0][0].shape, len(walks[0])
    size = (height + 2 * MARGIN, width + PIXELS_A_FRAME * length)
    backdrop, rows = np.tile(walks[0][0][:, :2].mean(1), (size[1], 1, 1)).swapaxes(0, 1), []
    backdrop = np.pad(backdrop, ((MARGIN, MARGIN), (0, 0), (0, 0)), "edge").astype(np.uint8)
    with av.open(str(footage), "w") as output:
        stream = output.add_stream("libx264", rate=FPS, options={"crf": "18", "preset": "veryfast"})
        stream.height, stream.width = size
        for frame in range(FRAMES_APART * (len(walks) - 1) + length):
            picture = backdrop.copy()
            for person, walk in enumerate(walks):
                if 0 <= (step := frame - FRAMES_APART * person) < length:
                    left = PIXELS_A_FRAME * step
                    picture[MARGIN:-MARGIN, left : left + width] = walk[step]
                    box = f"{left},{MARGIN},{width},{height}"
                    rows.append(f"{frame + 1},{person + 1},{box},1,-1,-1,-1\n")
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture))))
        output.mux(stream.encode())
    tracks.write_text("".join(rows))
