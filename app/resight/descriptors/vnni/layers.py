"""Stand-ins for DINOv2's layers, on oneDNN's products with packed weights."""

import numpy as np
import torch
from torch import Tensor, nn

from resight.descriptors.network import dinov2
from resight.descriptors.vnni import steps
from resight.domain.arrays import Bytes, Floats

_ROWS = 256
"""About how many tokens the weights are laid out for."""


class Patches(nn.Module):
    """The convolution as one product, which is quicker, and the same for a batch of any size."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.weights = torch.ops.mkldnn._reorder_linear_weight(layer.weight.flatten(1), _ROWS)
        self.bias = layer.bias

    def forward(self, images: Tensor) -> Tensor:
        cut = images.unfold(2, dinov2.PATCH, dinov2.PATCH).unfold(3, dinov2.PATCH, dinov2.PATCH)
        patches = cut.permute(0, 2, 3, 1, 4, 5).flatten(3)
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            patches, self.weights, self.bias, "none", [], ""
        )
        return product.permute(0, 3, 1, 2)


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
