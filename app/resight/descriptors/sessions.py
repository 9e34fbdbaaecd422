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
    A lone frame is shared between two cores instead.
    """
    cores = torch.get_num_threads()
    session, threads = _session(model, 1), ThreadPoolExecutor(cores, "trunk")
    paired, name = _session(model, 2) if cores > 1 else session, session.get_inputs()[0].name

    def one(frame: NDArray[Any], session: Any = session) -> Any:
        return session.run(None, {name: np.ascontiguousarray(frame[None])})[0]

    def run(frames: NDArray[Any]) -> torch.Tensor:
        if len(frames) == 1:
            return torch.from_numpy(one(frames[0], paired))
        return torch.from_numpy(np.concatenate(list(threads.map(one, frames))))

    return run


def _session(model: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Long enough to bridge two kernels. Threads that spin for longer take twice the time of one
    # alone as soon as anything else wants a core.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "100")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # four times as slow as the two it replaces
    )
