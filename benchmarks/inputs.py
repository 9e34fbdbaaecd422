"""Generated inputs: rendered figures as files, and galleries of random vectors."""

import functools
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from resight.client import Client
from resight.domain.arrays import Crop, Floats
from resight.domain.uploads import Upload
from resight.media.figures import walk
from resight.media.images import encode_jpeg

FIRST_FIGURE = 500
"""The tests and the demo use the figures before it."""
DIMENSIONS, VECTORS_A_TRACKLET, TRACKLETS_A_PERSON = 128, 4, 5


@functools.cache
def crops(person: int, camera: int = 0, frames: int = 100) -> list[Crop]:
    return walk(FIRST_FIGURE + person, camera, frames, step_frames=11 + person % 6)


@functools.cache
def tracklet(person: int, camera: int = 0, frames: int = 100) -> list[Upload]:
    """JPEG crops. Beyond 100 frames, the walk starts over."""
    jpegs = list(map(encode_jpeg, crops(person, camera, min(frames, 100))))
    return [Upload(f"{n}.jpg", jpegs[n % len(jpegs)]) for n in range(frames)]


def saved(folder: Path, uploads: Sequence[Upload]) -> Path:
    """Write the files to a new folder, for a command to read."""
    folder.mkdir(parents=True)
    for one in uploads:
        (folder / one.name).write_bytes(one.content)
    return folder


def zipped(uploads: Sequence[Upload]) -> Upload:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for one in uploads:
            archive.writestr(one.name, one.content)
    return Upload("walk.zip", buffer.getvalue())


def clip(frames: Sequence[Crop]) -> Upload:
    with av.open(buffer := io.BytesIO(), "w", "mp4") as output:
        stream = output.add_stream("libx264", rate=25, options={"preset": "veryfast"})
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        output.mux(stream.encode())
    return Upload("walk.mp4", buffer.getvalue())


def vector_arrays(tracklets: int, first: int = 0) -> dict[str, np.ndarray]:
    """An .npz's members. Tracklet n is `tn`, and five in a row are `p0`, `p1` and so on."""
    numbers = np.arange(first, first + tracklets)
    return {
        "vectors": random_vectors(VECTORS_A_TRACKLET * tracklets, first),
        "counts": np.full(tracklets, VECTORS_A_TRACKLET),
        "ids": np.char.add("t", numbers.astype(str)),
        "identities": np.char.add("p", (numbers // TRACKLETS_A_PERSON).astype(str)),
    }


def random_vectors(rows: int, seed: int) -> Floats:
    return np.random.default_rng(seed).standard_normal((rows, DIMENSIONS), np.float32)


def vector_gallery(client: Client, name: str, tracklets: int) -> None:
    client.create_gallery(name, descriptor="external", dimensions=DIMENSIONS)
    if tracklets:
        client.enrol_vectors(name, **vector_arrays(tracklets))


def labelled_gallery(client: Client, name: str, people: int) -> None:
    """A still of each of up to 1,000 people from each of two cameras, with ids `CAMERA-PERSON`."""
    client.create_gallery(name)
    for camera in range(2):
        views = (walk(FIRST_FIGURE + n, camera, frames=1, seed=camera)[0] for n in range(people))
        # The second camera swaps red and blue, so that adapting has something to gain.
        stills = [encode_jpeg(crop[..., ::-1].copy() if camera else crop) for crop in views]
        made = client.enrol_images(name, stills, id=str(camera), camera=str(camera))
        for person, one in enumerate(made):
            client.relabel_tracklet(name, one.id, identity=str(person))
