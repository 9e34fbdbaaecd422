"""FAISS over all vectors, in process and on every core, with the same exact rescoring."""

from functools import partial

import faiss
import numpy as np

from benchmarks.sightings import DIMENSIONS, Site, recall
from benchmarks.timing import timed
from resight.matching.sets import Sets, set_distances

NEIGHBOURS = 200


def compare(site: Site, probes: list[np.ndarray], truth: list[set[int]], ours: float) -> None:
    """`truth` is the best ten of each probe, and `ours` our median in milliseconds."""
    parts = [site.batch(first)[0] for first in site.batches()]
    counts = np.concatenate([one.counts for one in parts])
    sets = Sets.packed(np.concatenate([one.vectors for one in parts]), counts)
    owners, cells = np.repeat(np.arange(len(sets)), counts), int(len(sets.vectors) ** 0.5)
    del parts

    def search(index: faiss.Index, probe: np.ndarray) -> set[int]:
        rows = index.search(probe, NEIGHBOURS)[1]
        near = np.unique(owners[rows[rows >= 0]])
        return set(near[np.argsort(set_distances(probe, sets.subset(near)))[:10]].tolist())

    def row(name: str, index: faiss.Index, some: list[np.ndarray]) -> None:
        timing = timed(name, partial(search, index), some, unit="searches")
        found = recall(timing.answers, truth)
        print(f"  recall@10 {found:.3f}; ours is {timing.median / ours:.1f} times as fast")

    index = faiss.IndexFlatL2(DIMENSIONS)
    index.add(sets.vectors)
    row("FAISS flat, in process", index, probes[:16])
    index = faiss.index_factory(DIMENSIONS, f"IVF{cells},Flat")
    index.cp.min_points_per_centroid = 1
    index.train(sets.vectors[:: max(1, cells // 40)].copy())
    index.add(sets.vectors)
    while index.nprobe < cells and recall([search(index, one) for one in probes], truth) < 0.99:
        index.nprobe = index.nprobe * 3 // 2 + 1
    row(f"FAISS IVF, {index.nprobe} of {cells} cells, in process", index, probes)
