"""The part of a descriptor that needs no network. Importing this loads no torch."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from resight.bundles.architecture import Architecture
from resight.bundles.manifest import Block
from resight.descriptors import elf16, lomo
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.pooling import Blocks, PerFrame, Pooling, pool
from resight.domain.arrays import Crop
from resight.matching.projection import unit_length
from resight.media.resize import resize
from resight.media.threads import each_in_shares


@dataclass(frozen=True)
class Histograms:
    """The blocks that need no network."""

    elf: str = "released"

    @classmethod
    def of(cls, architecture: Architecture) -> "Histograms":
        return cls(architecture.fusion.elf) if architecture.fusion else cls()

    def per_frame(self, crops: Sequence[Crop], wanted: Collection[Block]) -> PerFrame:
        found: PerFrame = {}
        if "ffn" in wanted or "elf16" in wanted:
            found["elf16"] = _each(elf16.PRESETS[self.elf], crops)
        if "lomo" in wanted:
            found["lomo"] = _each(lomo.counts, crops)
        return found

    def pooled(
        self,
        frames: PerFrame,
        cycles: Sequence[list[int]],
        wanted: Collection[Block],
        pooling: Pooling = "max",
        layer: str | None = None,
    ) -> Blocks:
        """In place of `ffn` is its input, ELF16's histograms, which are not of length 1."""
        found: Blocks = {}
        if "ffn" in wanted or "elf16" in wanted:
            # The mean is the histogram of the cycle's frames together; a maximum is no histogram.
            histograms = pool(frames["elf16"], cycles, "none" if pooling == "none" else "mean")
            found |= {"ffn": histograms, "elf16": unit_length(histograms)}
        if "lomo" in wanted:
            found["lomo"] = unit_length(lomo.normalise(pool(frames["lomo"], cycles, pooling)))
        return {name: rows for name, rows in found.items() if name in wanted}


def _each(extract: Callable[[Crop], Any], crops: Sequence[Crop]) -> Any:
    return np.stack(each_in_shares(extract, crops, least=2))


@dataclass(frozen=True)
class Prepared(ChosenFrames):
    """A tracklet with only the network's work left to do. Its crops are of the network's size."""

    blocks: Blocks
    """As `Histograms.pooled` gives them."""


def prepare(
    tracklets: Sequence[ChosenFrames],
    architecture: Architecture,
    wanted: Collection[Block],
    pooling: Pooling = "max",
) -> list[Prepared]:
    histograms = Histograms.of(architecture)

    def one(chosen: ChosenFrames) -> Prepared:
        frames = histograms.per_frame(chosen.crops, wanted)
        crops = [resize(crop, architecture.height, architecture.width) for crop in chosen.crops]
        blocks = histograms.pooled(frames, chosen.cycles, wanted, pooling)
        return Prepared(crops, chosen.cycles, blocks)

    return each_in_shares(one, tracklets, least=2)
