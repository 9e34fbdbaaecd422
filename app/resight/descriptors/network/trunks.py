"""Trunks map normalised images to feature maps laid out as [images, positions, channels]."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from resight.bundles.architecture import Architecture
from resight.descriptors.network import dinov2
from resight.domain.errors import InvalidInputError


@dataclass(frozen=True)
class MapShape:
    """Positions are `prefix` class or register tokens, then a grid in reading order."""

    prefix: int
    rows: int
    columns: int
    channels: int


class Positions(nn.Module):
    """Lay a convolutional map out as a transformer's."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.flatten(2).transpose(1, 2)


class TimmFeatures(nn.Module):
    def __init__(self, name: str, height: int, width: int, *, pretrained: bool) -> None:
        super().__init__()
        if not find_spec("timm"):
            raise InvalidInputError(
                "missing_extra", "a timm trunk needs the `train` extra installed"
            )
        import timm

        if not timm.is_model(name):
            raise InvalidInputError("unknown_trunk", f"timm has no model named {name!r}")
        options: dict[str, Any] = {"pretrained": pretrained, "num_classes": 0}
        try:
            self.model: Any = timm.create_model(name, img_size=(height, width), **options)
        except TypeError:  # only models with a fixed input size take one
            self.model = timm.create_model(name, **options)

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.model.forward_features(images)
        channels_last = maps.ndim == 4 and maps.shape[1] != self.model.num_features
        return maps.permute(0, 3, 1, 2) if channels_last else maps


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [layer, nn.BatchNorm2d(outputs), nn.ReLU()]


def _vgg_m() -> nn.Module:
    """Conv1 to conv5 of VGG-M (Chatfield et al., 2014), with batch norm before each ReLU."""
    pool = nn.MaxPool2d(3, 2, ceil_mode=True)
    return nn.Sequential(
        *_convolution(3, 96, 7, 2), pool,
        *_convolution(96, 256, 5, 2), pool,
        *_convolution(256, 512, 3),
        *_convolution(512, 512, 3),
        *_convolution(512, 512, 3), pool,
    )  # fmt: skip


def _alexnet() -> nn.Module:
    """Batch norm stands in for local response normalisation, since it starts from no weights."""
    pool = nn.MaxPool2d(3, 2)
    return nn.Sequential(
        *_convolution(3, 96, 11, 4), pool,
        *_convolution(96, 256, 5), pool,
        *_convolution(256, 384, 3),
        *_convolution(384, 384, 3),
        *_convolution(384, 256, 3), pool,
    )  # fmt: skip


def build_trunk(architecture: Architecture, *, pretrained: bool) -> tuple[nn.Module, MapShape]:
    """With `pretrained`, download the trunk's published weights where it has any."""
    name, height, width = architecture.trunk, architecture.height, architecture.width
    if name == "dinov2-small":
        transformer = dinov2.Dinov2(height, width)
        if pretrained:
            from huggingface_hub import hf_hub_download

            path = hf_hub_download(dinov2.REPOSITORY, "model.safetensors")
            transformer.load_published(load_file(path))
        return transformer, MapShape(1, *transformer.grid, dinov2.CHANNELS)
    if name.startswith("timm:"):
        trunk: nn.Module = TimmFeatures(name[5:], height, width, pretrained=pretrained)
    else:
        trunk = _vgg_m() if name == "vgg-m" else _alexnet()
    with torch.no_grad():
        shape = trunk.eval()(torch.zeros(1, 3, height, width)).shape
    trunk.train()
    if len(shape) == 4:
        return nn.Sequential(trunk, Positions()), MapShape(0, shape[2], shape[3], shape[1])
    prefix = getattr(trunk.model, "num_prefix_tokens", 0)
    patches = shape[1] - prefix
    rows = min(
        (n for n in range(1, patches + 1) if patches % n == 0),
        key=lambda n: abs(n * n / patches - height / width),
    )
    return trunk, MapShape(prefix, rows, patches // rows, shape[2])
