"""Chosen frames to descriptors: the one path that serving, training and evaluation share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import Block
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.fastest import choose_runtime
from resight.descriptors.histograms import Histograms, Prepared, prepare
from resight.descriptors.network.hardware import batch_frames, best_device, on_device, staged
from resight.descriptors.network.model import Network
from resight.descriptors.network.weights import load_network
from resight.descriptors.pooling import Blocks, PerFrame, Pooling, pool
from resight.descriptors.runtimes import Runtime
from resight.descriptors.vnni.runtime import pack_fusion_head
from resight.domain.arrays import Bytes, Crop, Floats
from resight.domain.errors import InvalidInputError
from resight.domain.settings import Settings
from resight.matching.projection import unit_length
from resight.media.resize import stack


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
        if name == "vnni-int8":
            pack_fusion_head(network)
        return cls(network, runtime, name)

    @property
    def batch_frames(self) -> int:
        return batch_frames(self.network.mean.device)

    def check_device(self) -> None:
        """Raise if CUDA has failed in one of the ways that only a new process recovers from."""
        if self.network.mean.is_cuda:
            torch.cuda.synchronize()

    def feature_maps(self, crops: Sequence[Crop]) -> torch.Tensor:
        """Return [crops, positions, channels], laid out as `network.map_shape` says."""
        size = self.network.architecture
        return self._maps(stack(crops, size.height, size.width))

    def blocks(
        self,
        tracklets: Sequence[ChosenFrames],
        wanted: Collection[Block],
        pooling: Pooling = "max",
        layer: str | None = None,
    ) -> list[Blocks]:
        """Describe tracklets in one batch. `layer` names the head's layer for the trunk block."""
        prepared = prepare(tracklets, self.network.architecture, wanted, pooling)
        return self.finish(prepared, wanted, pooling, layer)

    def finish(
        self,
        tracklets: Sequence[Prepared],
        wanted: Collection[Block],
        pooling: Pooling = "max",
        layer: str | None = None,
    ) -> list[Blocks]:
        """The half of `blocks` that needs the network, given what `prepare` made elsewhere."""
        found: Blocks = {}
        if self._needs_network(wanted):
            (crops, cycles), device = batched(tracklets), self.network.mean.device
            rows = [row for one in tracklets for row in one.blocks.get("ffn", ())]
            # Both are named until the result is back, as a GPU reads them in its own time.
            pixels, histograms = staged(crops, device), staged(rows, device) if rows else None
            maps = pool(self._maps(pixels), cycles, pooling)
            found = self._above_pooling(maps, histograms, layer)
        above = unbatched(found, tracklets) if found else [found] * len(tracklets)
        both = (one.blocks | rest for one, rest in zip(tracklets, above, strict=True))
        return [{name: blocks[name] for name in wanted} for blocks in both]

    def per_frame(self, crops: Sequence[Crop], wanted: Collection[Block]) -> PerFrame:
        """What is costly in `blocks`, for any number of calls to `pooled` to share."""
        found = Histograms.of(self.network.architecture).per_frame(crops, wanted)
        if self._needs_network(wanted):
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
        found = Histograms.of(self.network.architecture).pooled(frames, cycles, wanted, pooling)
        if self._needs_network(wanted):
            maps = pool(frames["trunk"], cycles, pooling)
            found |= self._above_pooling(maps, found.get("ffn"), layer)
        return {name: found[name] for name in wanted}

    def _needs_network(self, wanted: Collection[Block]) -> bool:
        if "ffn" in wanted and not self.network.architecture.fusion:
            raise InvalidInputError("no_fusion_head", "this model has no Feature Fusion Net")
        return "trunk" in wanted or "ffn" in wanted

    def _maps(self, frames: Bytes) -> torch.Tensor:
        starts = range(0, len(frames), self.batch_frames)
        return torch.cat([self.runtime(frames[at : at + self.batch_frames]) for at in starts])

    @torch.inference_mode()
    def _above_pooling(
        self, maps: torch.Tensor, histograms: Floats | None, layer: str | None
    ) -> Blocks:
        elf = None if histograms is None else on_device(histograms, maps.device)
        layers = self.network.describe(maps, elf, classify=layer is not None)
        found: dict[Block, torch.Tensor] = (
            {"ffn": layers.pop("fusion")} if "fusion" in layers else {}
        )
        if "logits" in layers:
            layers["softmax"] = layers.pop("logits").softmax(1)
        layer = layer or self.network.head.descriptor_layer
        if layer not in layers:
            detail = f"this model has no layer {layer!r}: use one of {', '.join(layers)}"
            raise InvalidInputError("unknown_layer", detail)
        found["trunk"] = layers[layer]
        return {name: unit_length(rows.cpu().numpy()) for name, rows in found.items()}
