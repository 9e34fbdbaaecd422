"""Set search over HTTP in a large external gallery, beside FAISS over all vectors in process.

Run as `python -m benchmarks.vectors [TRACKLETS]`.
"""

import sys
import time
from functools import partial

import faiss
import numpy as np

from benchmarks.timing import serving, timed
from resight.matching.sets import Sets, set_distances

DIMENSIONS, UPLOAD, PROBES = 128, 20_000, 31
SPECTRUM = (1 / np.arange(1, DIMENSIONS + 1) ** 0.6).astype(np.float32)
SEARCHES = {
    "d_avg": {},
    "d_min": {"distance": "d_min"},
    "grouped by identity": {"group_by": "identity"},
    "filter that keeps 50%": {"cameras": [str(n) for n in range(50)]},
    "filter that keeps 1%": {"cameras": ["7"]},
}


def sightings(rng: np.random.Generator, people: np.ndarray) -> Sets:
    """One to eight vectors that wander, as a view of someone does while they walk past."""
    counts = rng.integers(1, 9, len(people))
    steps = 0.25 * SPECTRUM * rng.standard_normal((len(people), 8, DIMENSIONS), np.float32)
    steps[:, 0] *= 2
    walked = people[:, None] + steps.cumsum(1)
    return Sets.packed(walked[np.arange(8) < counts[:, None]], counts)


def peer(index: faiss.Index, sets: Sets, owners: np.ndarray, probe: np.ndarray) -> set[int]:
    near = np.unique(owners[index.search(probe, 200)[1]])
    return set(near[np.argsort(set_distances(probe, sets.subset(near)))[:10]])


def recall(found: list[set], expected: list[set]) -> float:
    return float(np.mean([len(a & b) / len(b) for a, b in zip(found, expected, strict=False)]))


def main(tracklets: int = 200_000) -> None:
    rng = np.random.default_rng(7)
    people = SPECTRUM * rng.standard_normal((tracklets // 5, DIMENSIONS), np.float32)
    probes = [sightings(rng, people[[n]])[0] for n in range(PROBES)]
    parts, seconds = [], 0.0
    with serving() as (client, _):
        client.create_gallery("g", descriptor="external", dimensions=DIMENSIONS)
        for first in range(0, tracklets, UPLOAD):
            ids = np.arange(first, min(first + UPLOAD, tracklets))
            who = rng.integers(len(people), size=len(ids))
            parts.append(part := sightings(rng, people[who]))
            labels = {"ids": ids, "identities": who, "cameras": ids % 100}
            start = time.perf_counter()
            client.enrol_vectors("g", part.vectors, counts=part.counts, **labels)
            seconds += time.perf_counter() - start
        print(f"{tracklets:,} tracklets enrolled at {tracklets / seconds:,.0f} a second")

        def search(probe: np.ndarray, **options: object) -> set[int]:
            matches = client.search("g", vectors=probe, **options).matches
            return {int(match.tracklet_id) for match in matches}

        truth = timed("exact", partial(search, exact=True), probes)
        for name, options in SEARCHES.items():
            found = timed(name, partial(search, **options), probes)
            expected = (
                [search(probe, exact=True, **options) for probe in probes] if options else truth
            )
            print(f"  recall@10 {recall(found, expected):.3f}")

    sets = Sets.packed(
        *(np.concatenate([vars(one)[name] for one in parts]) for name in ("vectors", "counts"))
    )
    owners = np.repeat(np.arange(tracklets), sets.counts)
    index = faiss.IndexFlatL2(DIMENSIONS)
    index.add(sets.vectors)
    timed("FAISS flat, rescored", partial(peer, index, sets, owners), probes[:8])
    cells = int(len(owners) ** 0.5)
    index = faiss.index_factory(DIMENSIONS, f"IVF{cells},Flat")
    index.train(sets.vectors[: 40 * cells])
    index.add(sets.vectors)
    index.nprobe = 4
    while (
        index.nprobe < cells
        and recall([peer(index, sets, owners, one) for one in probes], truth) < 0.99
    ):
        index.nprobe = index.nprobe * 3 // 2
    timed(
        f"FAISS IVF at recall 0.99 ({index.nprobe} cells), rescored",
        partial(peer, index, sets, owners),
        probes,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
