"""Every way to enrol pictures and vectors.

Run as `python -m benchmarks.enrolling`.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.features import Bench, Feature, benching
from benchmarks.inputs import clip, crops, saved, tracklet, vector_arrays, vector_gallery, zipped
from resight.domain.uploads import Upload

TRACKLETS = "/galleries/default/tracklets"
PEOPLE = 4
"""Runs take turns among them."""


def one_tracklet(b: Bench, name: str, walks: list[list[Upload]], frames: int, runs: int) -> Feature:
    folders = [saved(b.folder / f"{name}/{n}", uploads) for n, uploads in enumerate(walks)]
    return Feature(
        f"enrol {name}",
        lambda n: b.form(TRACKLETS, walks[n % PEOPLE], identity=f"p{n}"),
        lambda n: b.client.enrol_tracklet("default", walks[n % PEOPLE], identity=f"p{n}"),
        lambda n: ["enroll", folders[n % PEOPLE], "--identity", f"p{n}"],
        runs=runs,
        items=frames,
        unit="frames",
    )


def tracklets(b: Bench) -> Iterator[Feature]:
    people = range(PEOPLE)
    for name, frames, runs in (
        ("a still", 1, 12),
        ("100 frames", 100, 8),
        ("2,000 frames", 2000, 4),
    ):
        yield one_tracklet(b, name, [tracklet(n, frames=frames) for n in people], frames, runs)
    for frames, runs in ((100, 5), (2000, 2)):
        zips = [[zipped(tracklet(n, frames=frames))] for n in people]
        yield one_tracklet(b, f"a zip of {frames:,} frames", zips, frames, runs)
        clips = [[clip(crops(n) * (frames // 100))] for n in people]
        yield one_tracklet(b, f"a clip of {frames:,} frames", clips, frames, runs)
    yield Feature(
        "enrol an array of 100 frames",
        client=lambda array: b.client.enrol_tracklet("default", array, colour_order="RGB"),
        given=lambda n: np.array(crops(n % PEOPLE)),
        runs=8,
        items=100,
        unit="frames",
    )


def as_a_job(b: Bench, frames: int, runs: int) -> Feature:
    return Feature(
        f"enrol {frames:,} frames as a job, to its end",
        lambda walk: b.finished(b.form(TRACKLETS, walk, {"Prefer": "respond-async"})),
        lambda walk: b.client.wait(b.client.start_tracklet("default", walk)),
        given=lambda n: tracklet(n % PEOPLE, frames=frames),
        runs=runs,
        items=frames,
        unit="frames",
    )


def extending(b: Bench, frames: int, runs: int) -> Feature:
    more = tracklet(0, camera=1, frames=frames)
    return Feature(
        f"extend a tracklet by {frames:,} frames",
        lambda known: b.form(f"{TRACKLETS}/{known}/frames", more),
        lambda known: b.client.extend_tracklet("default", known, more),
        given=lambda _: b.client.enrol_tracklet("default", tracklet(0)[:30]).id,
        runs=runs,
        items=frames,
        unit="frames",
    )


def stills(b: Bench, count: int, runs: int) -> Feature:
    pictures = tracklet(1)[:count]
    files = list(saved(b.folder / f"{count} stills", pictures).iterdir())
    return Feature(
        f"enrol {count} stills in one call",
        lambda _: b.form("/galleries/default/images", pictures),
        lambda _: b.client.enrol_images("default", pictures),
        lambda _: ["enroll", "--stills", *files],
        runs=runs,
        items=count,
        unit="stills",
    )


def tree(b: Bench, people: int, frames: int) -> Iterator[Feature]:
    name = f"a tree of {people} x {frames} frames"
    for person in range(people):
        saved(b.folder / f"{name}/p{person}/gate", tracklet(person % PEOPLE)[:frames])
    line, rate = ["enroll", b.folder / name, "--id", "tree"], {"items": people, "unit": "tracklets"}
    yield Feature(f"enrol {name}", cli=lambda _: line, runs=1, **rate)
    yield Feature("the same again, skipping all", cli=lambda _: line, runs=1, **rate)


def vectors(b: Bench, count: int, runs: int) -> Feature:
    def batch(n: int) -> tuple[str, dict[str, Any], Upload]:
        vector_gallery(b.client, gallery := f"vectors-{n}", 0)
        np.savez(buffer := io.BytesIO(), **(arrays := vector_arrays(count)))
        saved(b.folder / gallery, [npz := Upload("v.npz", buffer.getvalue())])
        return gallery, arrays, npz

    return Feature(
        f"enrol {count:,} sets of vectors",
        lambda one: b.form(f"/galleries/{one[0]}/vectors", [one[2]]),
        lambda one: b.client.enrol_vectors(one[0], **one[1]),
        lambda one: ["enroll", b.folder / one[0] / "v.npz", "-g", one[0]],
        given=batch,
        runs=runs,
        items=count,
        unit="tracklets",
    )


def main() -> None:
    with benching() as b:
        b.client.create_gallery("default")
        b.run("enrolling a tracklet", tracklets(b))
        later = [
            as_a_job(b, 100, 6),
            as_a_job(b, 2000, 2),
            extending(b, 30, 6),
            extending(b, 2000, 2),
        ]
        b.run("jobs and extending", later)
        b.run(
            "enrolling many",
            [stills(b, 5, 6), stills(b, 100, 1), *tree(b, 24, 100), *tree(b, 100, 1)],
        )
        b.run("enrolling vectors", [vectors(b, 10, 15), vectors(b, 10_000, 1)])


if __name__ == "__main__":
    main()
