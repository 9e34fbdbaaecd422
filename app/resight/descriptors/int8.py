"""The trunk with 8-bit matrix products, in ONNX Runtime."""

import tempfile
import warnings
from pathlib import Path

import torch

from resight.descriptors.network.model import Network
from resight.descriptors.runtimes import Runtime
from resight.descriptors.sessions import frame_by_frame, onnxruntime

VERSION = onnxruntime.__version__


def int8_runtime(network: Network, cached: Path) -> Runtime:
    if not cached.exists():
        _convert(network, cached)
    return frame_by_frame(cached)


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
