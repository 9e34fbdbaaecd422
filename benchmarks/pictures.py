"""Enrolment and search with pictures, over HTTP and by command, beside OSNet's network alone.

Run as `python -m benchmarks.pictures`. The peer rows need `pip install torchreid openvino`.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.timing import serving, timed
from resight.client import Client
from resight.domain.uploads import Upload
from resight.media.figures import walk
from resight.media.images import encode_jpeg

PEOPLE = 21
GALLERIES = {
    "default": {},
    "accurate": {"profile": "accurate"},
    "walking-cycle": {"descriptor": "walking-cycle"},
}
PEER_FRAMES = 15
"""Torchreid's default for a tracklet."""


def tracklet(person: int, camera: int, frames: int = 100) -> list[Upload]:
    crops = walk(500 + person, camera, frames, step_frames=11 + person % 6)
    return [Upload(f"{n}.jpg", encode_jpeg(crop)) for n, crop in enumerate(crops)]


def osnet() -> None:
    """Random weights, which take the same time as trained ones."""
    package = importlib.util.find_spec("torchreid")
    if not (package and package.origin and importlib.util.find_spec("openvino")):
        print("OSNet is not timed: it needs `pip install torchreid openvino`")
        return
    sys.modules["openvino_telemetry"] = None  # OpenVINO reports its use if it can import this
    import openvino
    import torch

    # The package's own import needs training tools that it does not declare.
    (source,) = Path(package.origin).parent.rglob("osnet.py")
    spec = importlib.util.spec_from_file_location("osnet", source)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    network = module.osnet_x1_0(pretrained=False).eval()
    frames = torch.randn(PEER_FRAMES, 3, 256, 128)
    with torch.no_grad():
        timed(f"OSNet x1.0 in torch, {PEER_FRAMES} frames, network alone", network, [frames] * 6)
        converted = openvino.convert_model(network, example_input=frames, input=frames.shape)
    compiled = openvino.compile_model(converted, "CPU")
    timed(
        f"OSNet x1.0 in OpenVINO, {PEER_FRAMES} frames, network alone",
        compiled,
        [frames.numpy()] * 11,
    )


def stored_bytes(client: Client, tracklets: list[list[Upload]]) -> float:
    """An export is the gallery's own database, and a model that does not grow."""
    client.create_gallery("stored")
    sizes = []
    with tempfile.TemporaryDirectory() as folder:
        for number, some in enumerate((tracklets[:1], tracklets[1:])):
            for frames in some:
                client.enrol_tracklet("stored", frames)
            client.export_gallery("stored", path := Path(folder, f"{number}.zip"))
            sizes.append(path.stat().st_size)
    return (sizes[1] - sizes[0]) / (len(tracklets) - 1)


def main() -> None:
    enrolled, probes = ([tracklet(n, camera) for n in range(PEOPLE)] for camera in (0, 1))
    with serving() as (client, server):
        for gallery, options in GALLERIES.items():
            client.create_gallery(gallery, **options)
            enrol, search = partial(client.enrol_tracklet, gallery), partial(client.search, gallery)
            timed(f"{gallery}: enrol a still", enrol, [frames[:1] for frames in enrolled])
            timed(f"{gallery}: enrol 100 frames", enrol, enrolled)
            timed(f"{gallery}: enrol 2,000 frames", enrol, [frames * 20 for frames in enrolled[:4]])
            timed(
                f"{gallery}: enrol 100 stills", partial(client.enrol_images, gallery), enrolled[:4]
            )
            timed(f"{gallery}: search with a still", search, [frames[:1] for frames in probes])
            timed(f"{gallery}: search with 100 frames", search, probes)
            start = time.perf_counter()
            with ThreadPoolExecutor(8) as clients:
                list(clients.map(enrol, probes * 2))
            rate = 2 * PEOPLE / (time.perf_counter() - start)
            print(f"{gallery}: 8 clients enrol {rate:.1f} tracklets a second")
        print(f"default: 100 frames take {stored_bytes(client, enrolled) / 1000:.0f} KB to store")
        with tempfile.TemporaryDirectory() as folder:
            for upload in probes[0]:
                Path(folder, upload.name).write_bytes(upload.content)
            settings = os.environ | {"RESIGHT_URL": server.url, "RESIGHT_API_KEY": server.key}
            run = partial(subprocess.check_output, env=settings)
            for command in ("enroll", "search"):
                line = [sys.executable, "-m", "resight", command, folder, "-g", "default"]
                # The same folder from the same camera would be skipped as already in.
                lines = [[*line, "--camera", f"camera-{n}"] for n in range(6)]
                timed(f"`resight {command}`, 100 frames", run, lines)
    osnet()


if __name__ == "__main__":
    main()
