"""Ways to run the trunk, which is nearly all of a descriptor's cost."""

from collections.abc import Callable

import torch

from resight.descriptors.network.hardware import on_device
from resight.descriptors.network.model import Network
from resight.domain.arrays import Bytes

Runtime = Callable[[Bytes], torch.Tensor]
"""[frames, height, width, 3] uint8 RGB to [frames, positions, channels] float32."""


def torch_runtime(network: Network, half: torch.dtype | None = None) -> Runtime:
    def run(frames: Bytes) -> torch.Tensor:
        device = network.mean.device
        with torch.inference_mode(), torch.autocast(device.type, half, enabled=half is not None):
            maps: torch.Tensor = network(on_device(frames, device))
        return maps.float()

    return run
