"""Heads turn (pooled) feature maps into descriptors.

Each returns its layers by name, in order. The last one is what a classifier is trained on.
"""

import torch
from torch import Tensor, nn

from resight.bundles.architecture import Fusion
from resight.descriptors.network.trunks import MapShape

Layers = dict[str, Tensor]


class NoHead(nn.Module):
    """For a trunk that gives an embedding already."""

    descriptor_layer = "embedding"

    def __init__(self, shape: MapShape) -> None:
        super().__init__()
        self.width = shape.channels

    def forward(self, maps: Tensor) -> Layers:
        return {"embedding": maps[:, 0]}


class PartsHead(nn.Module):
    """The class token (or the overall mean) beside upper- and lower-body means, batch-normed."""

    descriptor_layer = "neck"

    def __init__(self, shape: MapShape) -> None:
        super().__init__()
        self.shape = shape
        self.width = 3 * shape.channels
        self.neck = nn.BatchNorm1d(self.width)
        self.neck.bias.requires_grad = False  # descriptors stay centred, so angles mean something

    def forward(self, maps: Tensor) -> Layers:
        grid = maps[:, self.shape.prefix :]
        half = (self.shape.rows + 1) // 2 * self.shape.columns  # a middle row belongs to both
        whole = maps[:, 0] if self.shape.prefix else grid.mean(1)
        parts = torch.cat([whole, grid[:, :half].mean(1), grid[:, -half:].mean(1)], 1)
        return {"parts": parts, "neck": self.neck(parts)}


class FullyConnectedHead(nn.Module):
    """FC6 and FC7, with batch norm before each ReLU."""

    descriptor_layer = "fc6"

    def __init__(self, shape: MapShape, width: int) -> None:
        super().__init__()
        self.width = width
        inputs = (shape.prefix + shape.rows * shape.columns) * shape.channels
        self.fc6 = nn.Sequential(nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width))
        self.fc7 = nn.Sequential(
            nn.Dropout(0.5), nn.Linear(width, width, bias=False), nn.BatchNorm1d(width)
        )

    def forward(self, maps: Tensor) -> Layers:
        fc6 = self.fc6(maps.flatten(1))
        fc7 = self.fc7(fc6.relu())
        return {"fc6": fc6, "relu6": fc6.relu(), "fc7": fc7, "relu7": fc7.relu()}


class FusionHead(nn.Module):
    """The Feature Fusion Net's two buffer layers and its fusion layer."""

    def __init__(self, trunk_width: int, elf_width: int, widths: Fusion) -> None:
        super().__init__()
        self.trunk_buffer = _buffer(trunk_width, widths.trunk_buffer)
        self.elf_buffer = _buffer(elf_width, widths.elf_buffer)
        self.fusion = nn.Sequential(
            nn.Linear(widths.trunk_buffer + widths.elf_buffer, widths.width, bias=False),
            nn.BatchNorm1d(widths.width),
        )

    def forward(self, trunk_features: Tensor, histograms: Tensor) -> Tensor:
        """Return the fusion layer before its ReLU, which would discard half of a narrow layer."""
        # The root evens out full and sparse bins (the Hellinger map).
        buffers = [self.trunk_buffer(trunk_features), self.elf_buffer(histograms.sqrt())]
        fused: Tensor = self.fusion(torch.cat(buffers, 1))
        return fused


def _buffer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(), nn.Dropout(0.5)
    )
