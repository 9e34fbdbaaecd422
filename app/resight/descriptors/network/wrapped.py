"""A user's own re-identification network, in ONNX, as a trunk whose map has one position."""

import torch
from torch import Tensor, nn

from resight.bundles.architecture import Architecture
from resight.descriptors.network.trunks import MapShape
from resight.descriptors.sessions import frame_by_frame
from resight.domain.errors import InvalidInputError


class OnnxTrunk(nn.Module):
    def __init__(self, model: bytes) -> None:
        super().__init__()
        self.run = frame_by_frame(model)

    def forward(self, images: Tensor) -> Tensor:
        return self.run(images.cpu().numpy()).float().reshape(len(images), 1, -1).to(images.device)


def onnx_trunk(name: str, model: bytes, architecture: Architecture) -> tuple[nn.Module, MapShape]:
    shape = (1, 3, architecture.height, architecture.width)
    try:
        trunk = OnnxTrunk(model)
        channels = trunk(torch.zeros(shape)).shape[2]
    except Exception as error:  # ONNX Runtime's errors share no base of their own
        detail = (
            f"{name}: not one self-contained ONNX network that takes float32 {list(shape)}: {error}"
        )
        raise InvalidInputError("bad_network", detail) from None
    return trunk, MapShape(0, 1, 1, channels)
