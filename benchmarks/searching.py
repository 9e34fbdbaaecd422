"""Every kind of probe, in searches and in comparisons. `benchmarks.vectors` has large galleries.

Run as `python -m benchmarks.searching`.
"""

from collections.abc import Iterator

from benchmarks.features import Bench, Feature, benching
from benchmarks.inputs import (
    clip,
    crops,
    labelled_gallery,
    random_vectors,
    saved,
    tracklet,
    vector_gallery,
    zipped,
)
from resight.domain.uploads import Upload

PEOPLE, PROBES, EXTERNAL_TRACKLETS = 100, 4, 5_000
SEARCH, VERIFY = "/galleries/default/search", "/galleries/default/verify"


def by_pictures(b: Bench, name: str, probes: list[list[Upload]], runs: int) -> Feature:
    folders = [saved(b.folder / f"{name}/{n}", uploads) for n, uploads in enumerate(probes)]
    return Feature(
        f"search with {name}",
        lambda n: b.form(SEARCH, probes[n]),
        lambda n: b.client.search("default", probes[n]),
        lambda n: ["search", folders[n]],
        given=lambda n: n % PROBES,
        runs=runs,
    )


def by_stored(b: Bench, name: str, *flags: object, **options: object) -> Feature:
    return Feature(
        f"search with a stored tracklet{name}",
        lambda stored: b.post(SEARCH, tracklet_id=stored, **options),
        lambda stored: b.client.search("default", tracklet_id=stored, **options),
        lambda stored: ["search", "--tracklet", stored, *flags],
        given=lambda n: f"0-{n % PEOPLE}",
    )


def by_vectors(b: Bench, rows: int) -> Feature:
    return Feature(
        f"search {EXTERNAL_TRACKLETS:,} tracklets with {rows} vectors",
        lambda probe: b.post("/galleries/external/search", vectors=probe.tolist()),
        lambda probe: b.client.search("external", vectors=probe),
        given=lambda n: random_vectors(rows, n),
    )


def searches(b: Bench) -> Iterator[Feature]:
    people = range(PROBES)
    yield by_pictures(b, "a still", [tracklet(n, frames=1) for n in people], 20)
    yield by_pictures(b, "100 frames", [tracklet(n) for n in people], 12)
    yield by_pictures(b, "2,000 frames", [tracklet(n, frames=2000) for n in people], 4)
    yield by_pictures(b, "a zip of 100 frames", [[zipped(tracklet(n))] for n in people], 8)
    yield by_pictures(b, "a clip of 100 frames", [[clip(crops(n))] for n in people], 8)
    yield by_stored(b, "")
    yield by_stored(b, ", reranked", "--rerank", rerank=True)
    yield by_stored(b, ", 200 matches", "-k", 200, k=200)
    yield by_vectors(b, 4)
    yield by_vectors(b, 64)


def verify_pictures(b: Bench, name: str, frames: int, runs: int) -> Feature:
    return Feature(
        f"verify two {name}",
        lambda pair: b.form(VERIFY, {"files": pair[0], "other_files": pair[1]}),
        lambda pair: b.client.verify("default", *pair),
        given=lambda n: [tracklet(n % PROBES, camera, frames) for camera in (0, 1)],
        runs=runs,
    )


def comparisons(b: Bench) -> Iterator[Feature]:
    yield verify_pictures(b, "stills", 1, 15)
    yield verify_pictures(b, "tracklets of 100 frames", 100, 6)
    yield Feature(
        "verify two stored tracklets",
        lambda pair: b.post(VERIFY, **pair),
        lambda pair: b.client.verify("default", **pair),
        given=lambda n: {"tracklet_id": f"0-{n % PEOPLE}", "other_tracklet_id": f"1-{n % PEOPLE}"},
    )


def main() -> None:
    with benching() as b:
        labelled_gallery(b.client, "default", PEOPLE)
        vector_gallery(b.client, "external", EXTERNAL_TRACKLETS)
        b.run(f"searching {2 * PEOPLE} tracklets", searches(b))
        b.run("verifying", comparisons(b))


if __name__ == "__main__":
    main()
