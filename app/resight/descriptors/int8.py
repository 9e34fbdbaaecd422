"""The trunk with 8-bit matrix products, in ONNX Runtime."""

import copy
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from resight.descriptors.network import dinov2
from resight.descriptors.network.model import Network
from resight.descriptors.runtimes import Runtime
from resight.descriptors.sessions import frame_by_frame, onnxruntime

VERSION = (onnxruntime.__version__, 3)
"""Converted graphs are kept under this. Raise the number when the conversion changes."""


def int8_runtime(network: Network, cached: Path) -> Runtime:
    if not cached.exists():
        _convert(network, cached)
    return frame_by_frame(cached)


def _convert(network: Network, target: Path) -> None:
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.quantization.quant_utils import add_pre_process_metadata

    frame = torch.zeros(1, network.architecture.height, network.architecture.width, 3).byte()
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        exported, folded, quantised = (Path(scratch, f"{step}.onnx") for step in range(3))
        with warnings.catch_warnings(action="ignore"):  # tracing is deprecated, but takes seconds
            torch.onnx.export(
                _fused(network),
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
        onnxruntime.InferenceSession(
            exported,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["MatMulAddFusion"],  # it wraps each product in two reshapes
        )
        model = onnx.load(folded)
        add_pre_process_metadata(model)  # or the quantiser advises the folding just done
        quantize_dynamic(
            model,
            quantised,
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            reduce_range=True,  # full 8-bit weights saturate on CPUs without VNNI
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},  # after a fused kernel
        )
        quantised.replace(target)


def _fused(network: Network) -> Network:
    """Return a copy that is fit only for export, with ONNX Runtime's own kernels in its blocks."""
    network = copy.deepcopy(network)
    for block in list(network.modules()):
        if isinstance(block, dinov2.Block):
            weights = block.qkv.weight.T.contiguous(), block.qkv.bias
            block.attention = _Kernel("Attention", *weights, num_heads_i=dinov2.HEADS)
            block.add_module("qkv", nn.Identity())
            block.activation = _Kernel("FastGelu")  # the tanh form: within 0.001 of GELU
    return network


class _Kernel(nn.Module):
    """A kernel whose output is shaped as its first input is."""

    def __init__(self, name: str, *weights: Tensor, **attributes: int) -> None:
        super().__init__()
        self.name, self.weights, self.attributes = name, nn.ParameterList(weights), attributes

    def forward(self, tokens: Tensor) -> Any:
        return _Node.apply(self, tokens, *self.weights)


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, kernel: _Kernel, *inputs: Tensor) -> Tensor:
        return inputs[0].clone()  # tracing needs only the shape

    @staticmethod
    def symbolic(graph: Any, kernel: _Kernel, *inputs: Any) -> Any:
        node = graph.op(f"com.microsoft::{kernel.name}", *inputs, **kernel.attributes)
        return node.setType(inputs[0].type())
