"""What users would pick instead: Torchreid's OSNet x1.0 at 256 x 128, in torch and in OpenVINO.

They need `pip install torchreid openvino`. The weights are random, which take the same time as
trained ones. Only the network is run: no decoding, resizing or normalising.
"""

import functools
import importlib.util
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from resight.domain.arrays import Floats

PEER_FRAMES = 15
"""Torchreid's default for a tracklet."""
MISSING = "OSNet is not timed: it needs `pip install torchreid openvino`"

Peer = Callable[[Floats], Floats]
"""[frames, 3, 256, 128] to [frames, 512]."""


def installed() -> bool:
    return all(map(importlib.util.find_spec, ("torchreid", "openvino")))


def peer_frames(count: int = PEER_FRAMES) -> Floats:
    return np.random.default_rng(0).standard_normal((count, 3, 256, 128), np.float32)


def osnet_in_torch(device: str = "cpu", half: torch.dtype | None = None) -> Peer:
    """As Torchreid ships it, unless `half` asks for mixed precision.

    A CPU takes a tracklet's frames at a time, as it is much slower on large batches.
    """
    network, most = _osnet().to(device), PEER_FRAMES if device == "cpu" else 256

    def run(frames: Floats) -> Floats:
        with torch.no_grad(), torch.autocast(device, half, enabled=half is not None):
            batches = torch.from_numpy(frames).split(most)
            return torch.cat([network(one.to(device)) for one in batches]).float().cpu().numpy()

    return run


def osnet_in_openvino(
    hint: Literal["LATENCY", "THROUGHPUT"] = "THROUGHPUT", batch: int = 1
) -> Peer:
    """Run frames `batch` at a time, on as many streams as OpenVINO chooses for `hint`.

    The number of frames must be a multiple of `batch`, as fixed shapes compile to faster code.
    The defaults were the fastest of both hints with batches of 1, 3 and 15.
    """
    sys.modules["openvino_telemetry"] = None  # OpenVINO reports its use if it can import this
    import openvino

    model = _exported().clone()
    model.reshape(peer_frames(batch).shape)
    compiled = openvino.compile_model(model, "CPU", {"PERFORMANCE_HINT": hint})
    streams, found = openvino.AsyncInferQueue(compiled), {}
    streams.set_callback(lambda done, at: found.update({at: done.get_output_tensor().data.copy()}))

    def run(frames: Floats) -> Floats:
        starts = range(0, len(frames), batch)
        for first in starts:
            streams.start_async(frames[first : first + batch], first, share_inputs=True)
        streams.wait_all()
        return np.concatenate([found.pop(first) for first in starts])

    return run


@functools.cache
def _exported():
    import openvino

    with torch.no_grad(), warnings.catch_warnings(action="ignore"):  # tracing is deprecated
        return openvino.convert_model(_osnet(), example_input=torch.from_numpy(peer_frames(2)))


def _osnet() -> torch.nn.Module:
    # The package's own import needs training tools that it does not declare.
    (source,) = Path(importlib.util.find_spec("torchreid").origin).parent.rglob("osnet.py")
    spec = importlib.util.spec_from_file_location("osnet", source)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.osnet_x1_0(pretrained=False).eval()
