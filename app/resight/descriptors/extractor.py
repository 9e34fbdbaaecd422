"""Chosen frames to descriptors: the one path that serving, training and evaluation share."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import Block
from resight.descriptors import elf16, lomo
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.fastest import choose_runtime
from resight.descriptors.network.hardware import best_device
from resight.descriptors.network.model import Network
from resight.descriptors.network.weights import load_network
from resight.descriptors.runtimes import Runtime
from resight.domain.arrays import Crop, Floats
from resight.domain.errors import InvalidInputError
from resight.domain.settings import Settings
from resight.matching.projection import unit_length
from resight.media.resize import stack
from resight.media.threads import in_shares

Pooling = Literal["max", "mean", "none"]
Blocks = dict[Block, Floats]
"""Each is [cycles, its dimensions], with rows of length 1."""
PerFrame = dict[Block, torch.Tensor]
"""What is pooled, each [frames, ...]: the trunk's maps, LOMO's counts and ELF16's histograms."""


def pool(per_frame: torch.Tensor, cycles: Sequence[list[int]], pooling: Pooling) -> torch.Tensor:
    """Reduce [frames, ...] to [cycles, ...]. `none` takes each cycle's first frame."""
    if pooling == "none" or all(len(cycle) == 1 for cycle in cycles):
        return per_frame[[cycle[0] for cycle in cycles]]
    reduce = torch.amax if pooling == "max" else torch.mean
    return torch.stack([reduce(per_frame[cycle], 0) for cycle in cycles])


def join(blocks: Blocks, weights: Mapping[Block, float]) -> Floats:
    """Weigh the named blocks and join them into [cycles, dimensions] rows of length 1."""
    return unit_length(np.hstack([weight * blocks[name] for name, weight in weights.items()]))


def batched(tracklets: Sequence[ChosenFrames]) -> tuple[list[Crop], list[list[int]]]:
    """Return all the tracklets' crops, and their cycles as positions among those."""
    crops: list[Crop] = []
    cycles: list[list[int]] = []
    for tracklet in tracklets:
        cycles += [[len(crops) + frame for frame in cycle] for cycle in tracklet.cycles]
        crops += tracklet.crops
    return crops, cycles


def unbatched(blocks: Blocks, tracklets: Sequence[ChosenFrames]) -> list[Blocks]:
    ends = np.cumsum([len(tracklet.cycles) for tracklet in tracklets])[:-1]
    parts = [np.split(rows, ends) for rows in blocks.values()]
    return [dict(zip(blocks, one, strict=True)) for one in zip(*parts, strict=True)]


@dataclass(frozen=True)
class Histograms:
    """The blocks that need no network."""

    elf: str = "released"

    def per_frame(self, crops: Sequence[Crop], wanted: Collection[Block]) -> PerFrame:
        found: PerFrame = {}
        if "ffn" in wanted or "elf16" in wanted:
            found["elf16"] = _each(elf16.PRESETS[self.elf], crops)
        if "lomo" in wanted:
            found["lomo"] = _each(lomo.counts, crops).float()
        return found

    def pooled(
        self,
        frames: PerFrame,
        cycles: Sequence[list[int]],
        wanted: Collection[Block],
        pooling: Pooling = "max",
        layer: str | None = None,
    ) -> Blocks:
        found: Blocks = {}
        if "elf16" in wanted:
            found["elf16"] = _pool_histograms(frames["elf16"], cycles, pooling).numpy()
        if "lomo" in wanted:
            found["lomo"] = lomo.normalise(pool(frames["lomo"], cycles, pooling).numpy())
        return {name: unit_length(rows) for name, rows in found.items()}


def _each(extract: Callable[[Crop], Any], crops: Sequence[Crop]) -> torch.Tensor:
    shares = in_shares(lambda some: [extract(crop) for crop in some], crops, least=2)
    return torch.from_numpy(np.stack([row for share in shares for row in share]))


def _pool_histograms(
    histograms: torch.Tensor, cycles: Sequence[list[int]], pooling: Pooling
) -> torch.Tensor:
    # The mean is the histogram of the cycle's frames together; a maximum is no histogram.
    return pool(histograms, cycles, "none" if pooling == "none" else "mean")


@dataclass(frozen=True)
class Extractor:
    network: Network
    runtime: Runtime
    runtime_name: str = "torch"

    @classmethod
    def load(cls, bundle: Bundle, settings: Settings) -> "Extractor":
        network = load_network(bundle).to(best_device())
        cache = settings.cache_dir / "runtimes"
        name, runtime = choose_runtime(
            network, bundle.manifest.network_hash, settings.runtime, cache
        )
        return cls(network, runtime, name)

    @property
    def batch_frames(self) -> int:
        """Frames a pass. A CPU gains nothing from more, and loses its cache."""
        return 256 if self.network.mean.is_cuda else 32

    def check_device(self) -> None:
        """Raise if CUDA has failed in one of the ways that only a new process recovers from."""
        if self.network.mean.is_cuda:
            torch.cuda.synchronize()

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
        crops, cycles = batched(tracklets)
        frames = self.per_frame(crops, wanted)
        return unbatched(self.pooled(frames, cycles, wanted, pooling, layer), tracklets)

    def per_frame(self, crops: Sequence[Crop], wanted: Collection[Block]) -> PerFrame:
        """The costly half of `blocks`, which any number of calls to `pooled` can share."""
        if "ffn" in wanted and not self.network.architecture.fusion:
            raise InvalidInputError("no_fusion_head", "this model has no Feature Fusion Net")
        found = self._histograms.per_frame(crops, wanted)
        if "trunk" in wanted or "ffn" in wanted:
            found["trunk"] = self.feature_maps(crops)
        return found

    def pooled(
        self,
        frames: PerFrame,
        cycles: Sequence[list[int]],
        wanted: Collection[Block],
        pooling: Pooling = "max",
        layer: str | None = None,
    ) -> Blocks:
        found = self._histograms.pooled(frames, cycles, wanted, pooling)
        if "trunk" in wanted or "ffn" in wanted:
            elf = _pool_histograms(frames["elf16"], cycles, pooling) if "ffn" in wanted else None
            above = self._above_pooling(pool(frames["trunk"], cycles, pooling), elf, layer)
            found |= {name: unit_length(rows.cpu().numpy()) for name, rows in above.items()}
        return {name: found[name] for name in wanted}

    @property
    def _histograms(self) -> Histograms:
        fusion = self.network.architecture.fusion
        return Histograms(fusion.elf) if fusion else Histograms()

    @torch.inference_mode()
    def _above_pooling(
        self, maps: torch.Tensor, histograms: torch.Tensor | None, layer: str | None
    ) -> dict[Block, torch.Tensor]:
        layers = self.network.describe(
            maps, None if histograms is None else histograms.to(maps.device)
        )
        found: dict[Block, torch.Tensor] = (
            {"ffn": layers.pop("fusion")} if "fusion" in layers else {}
        )
        layers["softmax"] = layers.pop("logits").softmax(1)
        layer = layer or self.network.head.descriptor_layer
        if layer not in layers:
            detail = f"this model has no layer {layer!r}: use one of {', '.join(layers)}"
            raise InvalidInputError("unknown_layer", detail)
        return found | {"trunk": layers[layer]}
