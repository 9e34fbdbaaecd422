"""The shortlist's recall on real embeddings, with each person in each camera as one set.

Run as `python -m benchmarks.recall MARKET_1501`. It takes the authors' gallery, whom the default
model has not seen. Each set is a probe in turn, and is left out of its own search.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.sightings import recall
from resight.bundles.bundle import Bundle
from resight.datasets.layouts import read_dataset
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor, join
from resight.domain.changes import Entries
from resight.domain.search import Query
from resight.domain.settings import Settings
from resight.index.packed import PackedSets
from resight.index.ranking import Tuning
from resight.index.set_index import SetIndex
from resight.matching.projection import Projection
from resight.matching.sets import Sets
from resight.media.images import read_crop

SHORTLISTS = (25, 50, 100)
"""A gallery of a million shortlists one set in a thousand, which here would be under ten."""
PROBES = 1_000


def embedded(groups: list[list[Path]]) -> Sets:
    """They are kept in the cache folder, since they take minutes."""
    settings, counts = Settings.from_environment(), np.array(list(map(len, groups)))
    bundle = Bundle.open(settings.model)
    kept = settings.cache_dir / f"recall-{bundle.manifest.id}-{counts.sum()}.npy"
    if not kept.exists():
        descriptor, extractor = bundle.manifest.default_descriptor, Extractor.load(bundle, settings)
        weights = bundle.manifest.descriptors[descriptor]
        projection, rows = Projection.from_bytes(bundle.projection(descriptor)), []
        paths = [path for group in groups for path in group]
        for first in range(0, len(paths), 64):
            crops = [read_crop(path) for path in paths[first : first + 64]]
            singly = ChosenFrames(crops, [[number] for number in range(len(crops))])
            rows.append(projection.transform(join(extractor.blocks([singly], weights)[0], weights)))
        np.save(kept, np.concatenate(rows))
    return Sets.packed(np.load(kept), counts)


def main(folder: str) -> None:
    groups = defaultdict(list)
    for one in read_dataset(Path(folder)).official.gallery:
        # Distractors share the label 0, but are not one person.
        groups[(one.person, one.camera) if int(one.person) else one] += one.frames
    sets = embedded(list(groups.values()))
    keys, blank = np.arange(1, len(sets) + 1), [None] * len(sets)
    index = SetIndex(sets.vectors.shape[1])
    index.table.put(Entries(keys, blank, blank, keys, sets.counts, sets.vectors))
    index.cover_new_sets(index.trained())
    probes = np.random.default_rng(0).permutation(np.flatnonzero(sets.counts > 1))[:PROBES]
    print(f"{len(sets):,} sets of {len(sets.vectors):,} embeddings; {len(probes):,} probes")

    def search(query: Query) -> list[set[int]]:
        return [set(index.search(sets[n], query, leave_out=keys[n]).keys.tolist()) for n in probes]

    for query in (Query(), Query(distance="d_min")):
        truth = search(replace(query, exact=True))
        for size in SHORTLISTS:
            # As `typical`, it searches the same share of the cells as a million would.
            index.tuning = Tuning(size, per_match=0, scan_below=0, typical=len(sets))
            scoring = PackedSets.distances
            with mock.patch.object(
                PackedSets, "distances", autospec=True, side_effect=scoring
            ) as spy:
                found = recall(search(query), truth)
            scored = sum(len(call.args[2]) for call in spy.call_args_list) / len(probes)
            print(f"{query.distance}, shortlist {size}: recall@10 {found:.4f}, {scored:.0f} scored")


if __name__ == "__main__":
    main(*sys.argv[1:])
