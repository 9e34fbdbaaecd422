"""ONNX Runtime sessions. Import it through here, so that it never loads with telemetry on."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # isort: skip

__all__ = ["frame_by_frame", "onnxruntime"]


def frame_by_frame(model: Path | bytes) -> Callable[[NDArray[Any]], torch.Tensor]:
    """Run a model of one input on each frame of a batch, a frame to a core.

    A quantised model scales activations by their range within a call, so in a batch a descriptor
    would depend on its neighbours. This way the cores also never wait for each other.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    name, threads = (
        session.get_inputs()[0].name,
        ThreadPoolExecutor(torch.get_num_threads(), "trunk"),
    )

    def one(frame: NDArray[Any]) -> Any:
        return session.run(None, {name: np.ascontiguousarray(frame[None])})[0]

    return lambda frames: torch.from_numpy(np.concatenate(list(threads.map(one, frames))))
