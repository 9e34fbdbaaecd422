"""Chosen frames to descriptors: the one path that serving, training and evaluation share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import Block
from resight.descriptors import elf16, lomo
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.network.hardware import best_device
from resight.descriptors.network.model import Network
from resight.descriptors.network.weights import load_network
from resight.descriptors.runtimes import Runtime, torch_runtime
from resight.domain.arrays import Crop, Floats
from resight.domain.errors import InvalidInputError
from resight.matching.projection import unit_length
from resight.media.resize import stack

Pooling = Literal["max", "mean", "none"]
Blocks = dict[Block, Floats]
"""Each is [cycles, its dimensions], with rows of length 1."""


def pool(per_frame: torch.Tensor, cycles: Sequence[list[int]], pooling: Pooling) -> torch.Tensor:
    """Reduce [frames, ...] to [cycles, ...]. `none` takes each cycle's first frame."""
    if pooling == "none" or all(len(cycle) == 1 for cycle in cycles):
        return per_frame[[cycle[0] for cycle in cycles]]
    reduce = torch.amax if pooling == "max" else torch.mean
    return torch.stack([reduce(per_frame[cycle], 0) for cycle in cycles])


def join(blocks: Blocks, weights: Mapping[Block, float]) -> Floats:
    """Weigh the named blocks and join them into [cycles, dimensions] rows of length 1."""
    return unit_length(np.hstack([weight * blocks[name] for name, weight in weights.items()]))


@dataclass(frozen=True)
class Extractor:
    network: Network
    runtime: Runtime

    @classmethod
    def load(cls, bundle: Bundle) -> "Extractor":
        network = load_network(bundle).to(best_device())
        return cls(network, torch_runtime(network))

    @property
    def batch_frames(self) -> int:
        """Frames a pass. A CPU gains nothing from more, and loses its cache."""
        return 256 if self.network.mean.is_cuda else 32

    def feature_maps(self, crops: Sequence[Crop]) -> torch.Tensor:
        """Return [crops, positions, channels], laid out as `network.map_shape` says."""
        size, step = self.network.architecture, self.batch_frames
        batches = (crops[first : first + step] for first in range(0, len(crops), step))
        return torch.cat([self.runtime(stack(batch, size.height, size.width)) for batch in batches])

    def blocks(
        self,
        tracklets: Sequence[ChosenFrames],
        wanted: Collection[Block],
        pooling: Pooling = "max",
        layer: str | None = None,
    ) -> list[Blocks]:
        """Describe tracklets in one batch. `layer` names the head's layer for the trunk block."""
        crops: list[Crop] = []
        cycles: list[list[int]] = []
        for tracklet in tracklets:
            cycles += [[len(crops) + frame for frame in cycle] for cycle in tracklet.cycles]
            crops += tracklet.crops
        found: dict[Block, torch.Tensor] = {}
        fusion = self.network.architecture.fusion
        if "ffn" in wanted and not fusion:
            raise InvalidInputError("no_fusion_head", "this model has no Feature Fusion Net")
        if "ffn" in wanted or "elf16" in wanted:
            extract = elf16.PRESETS[fusion.elf if fusion else "released"]
            histograms = torch.from_numpy(np.stack([extract(crop) for crop in crops]))
            # The mean is the histogram of the cycle's frames together; a maximum is no histogram.
            found["elf16"] = pool(histograms, cycles, "none" if pooling == "none" else "mean")
        if "lomo" in wanted:
            counts = torch.from_numpy(np.stack([lomo.counts(crop) for crop in crops])).float()
            found["lomo"] = torch.from_numpy(lomo.normalise(pool(counts, cycles, pooling).numpy()))
        if "trunk" in wanted or "ffn" in wanted:
            maps = pool(self.feature_maps(crops), cycles, pooling)
            found |= self._above_pooling(maps, found["elf16"] if "ffn" in wanted else None, layer)
        ends = np.cumsum([len(tracklet.cycles) for tracklet in tracklets])[:-1]
        parts = [np.split(unit_length(found[name].cpu().numpy()), ends) for name in wanted]
        return [dict(zip(wanted, one, strict=True)) for one in zip(*parts, strict=True)]

    @torch.inference_mode()
    def _above_pooling(
        self, maps: torch.Tensor, histograms: torch.Tensor | None, layer: str | None
    ) -> dict[Block, torch.Tensor]:
        layers = self.network.describe(maps, None if histograms is None else histograms.to(maps.device))
        found: dict[Block, torch.Tensor] = {"ffn": layers.pop("fusion")} if "fusion" in layers else {}
        layers["softmax"] = layers.pop("logits").softmax(1)
        layer = layer or self.network.head.descriptor_layer
        if layer not in layers:
            detail = f"this model has no layer {layer!r}: use one of {', '.join(layers)}"
            raise InvalidInputError("unknown_layer", detail)
        return found | {"trunk": layers[layer]}
