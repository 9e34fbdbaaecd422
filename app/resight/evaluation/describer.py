"""Sightings to descriptors, by way of the cache, with no frame passing the trunk twice."""

import hashlib
import inspect
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np
import torch

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import Block
from resight.datasets.dataset import Sighting
from resight.descriptors import cycles, elf16, gait, int8, lomo
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor, batched, join, unbatched
from resight.descriptors.histograms import Histograms
from resight.descriptors.pooling import Pooling
from resight.descriptors.runtimes import Runtime
from resight.domain.arrays import Bytes, Crop, Floats
from resight.domain.progress import Tracker
from resight.domain.selection import Sampling
from resight.domain.settings import Settings
from resight.evaluation.cache import Cache, Cached, key_of
from resight.evaluation.variants import HISTOGRAMS, Column, Variant
from resight.media.images import read_crop

Cut = tuple[Sampling, Pooling]

VERSION = version("resight")
CODE = {
    name: key_of(*map(inspect.getsource, modules))
    for name, modules in {"lomo": [lomo], "elf16": [elf16], "frames": [cycles, gait]}.items()
}
"""These have no weights, so their source stands in for a checksum."""
BATCH_FRAMES = 256
KEPT_MAPS = 10_000
"""Up to this many frames, the trunk's maps are cached too (about 60 kB each), so that a later
run with other frames, pooling or layers need not repeat the trunk."""


@dataclass
class Describer:
    cache: Cache
    bundle: Bundle | None
    fps: float
    settings: Settings
    _stamps: dict[Sighting, bytes] = field(default_factory=dict)

    def prepare(self, needs: Mapping[Sighting, Collection[Column]], track: Tracker) -> None:
        """Compute whatever the cache lacks, saving it batch by batch."""
        lacking: dict[frozenset[Column], list[Sighting]] = defaultdict(list)
        for sighting, wanted in needs.items():
            columns = {_effective(sighting, column) for column in wanted}
            if missing := [one for one in columns if self._key(sighting, one) not in self.cache]:
                lacking[frozenset(missing)].append(sighting)
        source: Extractor | Histograms = Histograms(self._elf)
        if self.bundle and any(one.block not in HISTOGRAMS for some in lacking for one in some):
            source = Extractor.load(self.bundle, self.settings)
            if sum(len(sighting.frames) for sighting in needs) <= KEPT_MAPS:
                source = replace(source, runtime=self._remembering(source))
        work = [(batch, some) for some, group in lacking.items() for batch in _batches(group)]
        for batch, some in track(work, description="Describing"):
            self.cache.update(list(self._describe(source, batch, some)))

    def descriptors(self, sighting: Sighting, variant: Variant) -> Floats:
        """Return [cycles, dimensions]. The sighting must have been prepared."""
        blocks = {one.block: self._read(sighting, one).values for one in variant.columns}
        return join(blocks, dict(variant.weights))

    def method(self, sighting: Sighting, variant: Variant) -> str:
        """How its frames came to be chosen."""
        return self._read(sighting, variant.columns[0]).note

    def _describe(
        self, source: Extractor | Histograms, batch: list[Sighting], columns: frozenset[Column]
    ) -> Iterator[tuple[bytes, Cached]]:
        cuts = {(column.sampling, column.pooling) for column in columns}
        chosen, methods = zip(*(self._choose(one, cuts) for one in batch), strict=True)
        crops, _ = batched([next(iter(ways.values())) for ways in chosen])
        frames = source.per_frame(crops, {column.block for column in columns})
        passes: dict[tuple[Cut, str | None], list[Block]] = defaultdict(list)
        for column in columns:
            passes[(column.sampling, column.pooling), column.layer].append(column.block)
        for ((sampling, pooling), layer), wanted in passes.items():
            tracklets = [ways[sampling, pooling] for ways in chosen]
            blocks = source.pooled(frames, batched(tracklets)[1], wanted, pooling, layer)
            for one, how, found in zip(batch, methods, unbatched(blocks, tracklets), strict=True):
                for block, values in found.items():
                    column = Column(block, sampling, pooling, layer)
                    yield self._key(one, column), Cached(values, how[sampling])

    def _choose(
        self, sighting: Sighting, cuts: Collection[Cut]
    ) -> tuple[dict[Cut, ChosenFrames], dict[Sampling, str]]:
        """Return each cut's cycles over one shared list of crops, and each sampling's method."""
        frames = [read_crop(path) for path in sighting.frames]
        samplings = {sampling for sampling, _ in cuts}
        selections = {one: cycles.select_frames(frames, self.fps, one) for one in samplings}
        position: dict[int, int] = {}
        groups = {
            (sampling, pooling): [
                [position.setdefault(frame, len(position)) for frame in cycle[:most]]
                for cycle in selections[sampling].cycles
            ]
            for sampling, pooling in cuts
            for most in [1 if pooling == "none" else None]
        }
        crops: list[Crop] = [frames[frame] for frame in position]
        ways = {cut: ChosenFrames(crops, some) for cut, some in groups.items()}
        return ways, {sampling: found.method for sampling, found in selections.items()}

    def _remembering(self, extractor: Extractor) -> Runtime:
        def run(frames: Bytes) -> torch.Tensor:
            pixels = (hashlib.sha256(frame.tobytes()).digest() for frame in frames)
            keys = [key_of(VERSION, self._network, digest) for digest in pixels]
            if new := [index for index, key in enumerate(keys) if key not in self.cache]:
                maps = extractor.runtime(frames[new]).cpu().numpy()
                self.cache.update((keys[i], Cached(one)) for i, one in zip(new, maps, strict=True))
            found = np.stack([self.cache[key].values for key in keys])
            return torch.from_numpy(found).to(extractor.network.mean.device)

        return run

    def _read(self, sighting: Sighting, column: Column) -> Cached:
        return self.cache[self._key(sighting, _effective(sighting, column))]

    def _key(self, sighting: Sighting, column: Column) -> bytes:
        if sighting not in self._stamps:
            stats = ((path.absolute(), path.stat()) for path in sighting.frames)
            files = [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in stats]
            self._stamps[sighting] = key_of(files, len(files) > 1 and (self.fps, CODE["frames"]))
        return key_of(VERSION, self._makers[column.block], column, self._stamps[sighting])

    @cached_property
    def _makers(self) -> dict[Block, object]:
        elf, network = (self._elf, CODE["elf16"]), self._network
        return {"lomo": CODE["lomo"], "elf16": elf, "trunk": network, "ffn": (network, elf)}

    @cached_property
    def _elf(self) -> str:
        fusion = self.bundle.manifest.architecture.fusion if self.bundle else None
        return fusion.elf if fusion else Histograms.elf

    @cached_property
    def _network(self) -> str:
        weights = self.bundle.manifest.network_hash if self.bundle else ""
        return weights and f"{weights} {self.settings.runtime} {int8.VERSION}"


def _effective(sighting: Sighting, column: Column) -> Column:
    """Reset the options that cannot change this sighting's block, so that runs share it."""
    if len(sighting.frames) == 1:
        return Column(column.block, Sampling(), "max", column.layer)
    if column.sampling.method in ("cycle", "all"):
        return replace(column, sampling=replace(column.sampling, seed=0))
    return column


def _batches(sightings: list[Sighting]) -> Iterator[list[Sighting]]:
    batch: list[Sighting] = []
    frames = 0
    for sighting in sightings:
        batch.append(sighting)
        frames += len(sighting.frames)
        if frames >= BATCH_FRAMES:
            yield batch
            batch, frames = [], 0
    if batch:
        yield batch
