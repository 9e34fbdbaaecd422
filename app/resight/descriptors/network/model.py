"""One trunk under two heads: pooled walking cycles, and fusion with ELF16."""

import torch
from torch import Tensor, nn

from resight.bundles.architecture import Architecture
from resight.descriptors import elf16
from resight.descriptors.network.heads import (
    FullyConnectedHead,
    FusionHead,
    Layers,
    NoHead,
    PartsHead,
)
from resight.descriptors.network.trunks import MapShape, build_trunk


class Network(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        architecture: Architecture,
        people: int,
        *,
        pretrained: bool = False,
        trunk: tuple[nn.Module, MapShape] | None = None,
    ) -> None:
        """`people` is the number of training identities, which the classifier tells apart."""
        super().__init__()
        self.architecture = architecture
        self.register_buffer("mean", 255 * torch.tensor(architecture.mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(architecture.std), persistent=False)
        self.trunk, self.map_shape = trunk or build_trunk(architecture, pretrained=pretrained)
        self.head: NoHead | FullyConnectedHead | PartsHead
        if architecture.trunk == "onnx":
            self.head = NoHead(self.map_shape)
        elif architecture.fc_width:
            self.head = FullyConnectedHead(self.map_shape, architecture.fc_width)
        else:
            self.head = PartsHead(self.map_shape)
        self.classifier = nn.Linear(self.head.width, people, bias=False)
        nn.init.normal_(self.classifier.weight, std=0.001)
        self.fusion = None
        if widths := architecture.fusion:
            self.fusion = FusionHead(self.head.width, elf16.PRESETS[widths.elf].dimensions, widths)

    def forward(self, frames: Tensor) -> Tensor:
        """Map [frames, height, width, 3] uint8 RGB to [frames, positions, channels]."""
        # Channels go first, since ONNX Runtime broadcasts slowly over a last axis of three.
        planes = frames.permute(0, 3, 1, 2).float()
        images = (planes - self.mean[:, None, None]) / self.std[:, None, None]
        maps: Tensor = self.trunk(
            images.flip(1) if self.architecture.colour_order == "BGR" else images
        )
        return maps

    def describe(
        self, maps: Tensor, histograms: Tensor | None = None, *, classify: bool = True
    ) -> Layers:
        """Return every layer above the pooling, and with ELF16 `histograms` the fusion layer."""
        layers: Layers = self.head(maps)
        top = next(reversed(layers.values()))
        if classify:
            layers["logits"] = self.classifier(top)
        if self.fusion is not None and histograms is not None:
            layers["fusion"] = self.fusion(top, histograms)
        return layers
