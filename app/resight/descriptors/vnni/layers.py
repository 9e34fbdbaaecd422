"""Stand-ins for DINOv2's layers, on oneDNN's products with packed weights."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from resight.descriptors.network import dinov2
from resight.descriptors.vnni import steps
from resight.domain.arrays import Bytes, Floats

_ROWS = 256
"""About how many tokens the weights are laid out for."""


class Linear(nn.Module):
    """In float32. Torch's own packs its weights at each call, and has no AVX-512 on AMD's CPUs."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        weights, self.bias = layer.weight.detach().flatten(1), layer.bias
        self.weights = torch.ops.mkldnn._reorder_linear_weight(weights, _ROWS)

    def forward(self, rows: Tensor) -> Tensor:
        product = torch.ops.mkldnn._linear_pointwise(rows, self.weights, self.bias, "none", [], "")
        return cast(Tensor, product)


class Patches(Linear):
    """The convolution as one product, which is the same for a batch of any size."""

    def forward(self, images: Tensor) -> Tensor:
        cut = images.unfold(2, dinov2.PATCH, dinov2.PATCH).unfold(3, dinov2.PATCH, dinov2.PATCH)
        return super().forward(cut.permute(0, 2, 3, 1, 4, 5).flatten(3)).permute(0, 3, 1, 2)


class _Product:
    """A linear layer whose weights are rounded to 8 bits, each output's by their own range."""

    def __init__(self, layer: nn.Linear, scale: Tensor | float = 1) -> None:
        units = layer.weight.abs().amax(1).clamp(min=1e-20) / 127
        rounded = (layer.weight / units[:, None]).round().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(rounded, [_ROWS, layer.in_features])
        self._weights = packed, units * scale, torch.zeros(len(units), dtype=torch.int64)
        self.bias: Floats = (layer.bias * scale).numpy()

    def __call__(self, tokens: Bytes) -> Floats:
        rounded = torch.from_numpy(tokens)
        sums: Floats = torch.ops.onednn.qlinear_pointwise.default(
            rounded, 1.0, steps.ZERO, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        ).numpy()
        return sums


class Block(nn.Module):
    def __init__(self, block: dinov2.Block) -> None:
        super().__init__()
        self.norm1, self.norm2 = (
            (one.weight.numpy(), one.bias.numpy(), one.eps) for one in (block.norm1, block.norm2)
        )
        self.qkv, self.mix = _Product(block.qkv), _Product(block.mix, block.scale1)
        self.fc1, self.fc2 = _Product(block.fc1), _Product(block.fc2, block.scale2)

    def forward(self, frames: Tensor) -> Tensor:
        """It changes `frames` in place."""
        tokens, count = frames.view(-1, dinov2.CHANNELS).numpy(), frames.shape[1]
        units, narrow = np.empty(len(tokens), np.float32), np.empty(tokens.shape, np.uint8)
        wide = np.empty((len(tokens), len(self.fc1.bias)), np.uint8)
        steps.normalise(tokens, *self.norm1, narrow, units)
        steps.attend(self.qkv(narrow), units, self.qkv.bias, count, dinov2.HEADS, narrow)
        steps.add(self.mix(narrow), units, self.mix.bias, tokens)
        steps.normalise(tokens, *self.norm2, narrow, units)
        steps.gelu(self.fc1(narrow), units, self.fc1.bias, wide)
        steps.add(self.fc2(wide), units, self.fc2.bias, tokens)
        return frames
