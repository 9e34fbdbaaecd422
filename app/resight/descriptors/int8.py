"""The trunk with 8-bit matrix products, in ONNX Runtime."""

import os
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from resight.descriptors.network.model import Network
from resight.descriptors.runtimes import Runtime
from resight.domain.arrays import Bytes, Floats

# ONNX Runtime reports to its makers unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # isort: skip

VERSION = onnxruntime.__version__


def int8_runtime(network: Network, cached: Path) -> Runtime:
    if not cached.exists():
        _convert(network, cached)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(cached, options, ["CPUExecutionProvider"])
    threads = ThreadPoolExecutor(torch.get_num_threads(), "trunk")

    # Activations are scaled by their range within a call. With one frame a call, a descriptor
    # cannot depend on what else was in its batch, and the cores never wait for each other.
    def one(frame: Bytes) -> Floats:
        maps: Floats = session.run(None, {"frames": frame[None]})[0]
        return maps

    return lambda frames: torch.from_numpy(np.concatenate(list(threads.map(one, frames))))


def _convert(network: Network, target: Path) -> None:
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic

    frame = torch.zeros(1, network.architecture.height, network.architecture.width, 3).byte()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        exported, folded, quantised = (Path(scratch, f"{step}.onnx") for step in range(3))
        with warnings.catch_warnings(action="ignore"):  # tracing is deprecated, but takes seconds
            torch.onnx.export(
                network,
                (frame,),
                str(exported),
                input_names=["frames"],
                opset_version=20,
                dynamo=False,
            )
        # Only constant matrices are quantised, so constants are folded first.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        onnxruntime.InferenceSession(exported, options, ["CPUExecutionProvider"])
        quantize_dynamic(
            onnx.load(folded),
            quantised,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # full 8-bit weights saturate on CPUs without VNNI
            weight_type=QuantType.QInt8,
        )
        quantised.replace(target)
