"""Reading, relabelling and erasing in a small gallery and a large one, then administration.

Run as `python -m benchmarks.records [TRACKLETS]`. No row should grow with the gallery.
"""

import itertools
import sys
from collections.abc import Iterator

from benchmarks.features import Bench, Feature, benching
from benchmarks.inputs import TRACKLETS_A_PERSON, tracklet, vector_gallery

SMALL, PAGE, RUNS = 1_500, 100, 20


def listing(b: Bench, what: str, gallery: str | None = None, size: int = PAGE) -> Feature:
    """`what` is at once the path, the client's method and the command."""
    path, where = (f"/galleries/{gallery}/{what}", [gallery]) if gallery else (f"/{what}", [])
    return Feature(
        f"list {size:,} of the {what}",
        lambda _: b.get(path, limit=size),
        lambda _: list(getattr(b.client, what)(*where, limit=size)),
        lambda _: [what, "--limit", size, *(["-g", gallery] if gallery else [])],
        runs=RUNS,
    )


def reads(b: Bench, gallery: str, tracklets: int) -> Iterator[Feature]:
    path = f"/galleries/{gallery}"
    yield listing(b, "tracklets", gallery)
    yield listing(b, "tracklets", gallery, 1000)
    yield listing(b, "identities", gallery)
    cursor = None
    for _ in range((tracklets - PAGE) // 1000):
        page = b.get(f"{path}/tracklets", limit=1000, **({"cursor": cursor} if cursor else {}))
        cursor = page["next_cursor"]
    yield Feature(
        f"list {PAGE} tracklets near the end",
        lambda _: b.get(f"{path}/tracklets", limit=PAGE, cursor=cursor),
    )
    yield Feature(
        "list one person's tracklets",
        lambda name: b.get(f"{path}/tracklets", identity=name),
        lambda name: list(b.client.tracklets(gallery, identity=name)),
        given=lambda n: f"p{n % 100}",
    )
    yield Feature(
        "read a tracklet",
        lambda known: b.get(f"{path}/tracklets/{known}"),
        lambda known: b.client.tracklet(gallery, known),
        given=lambda n: f"t{n % SMALL}",
    )


def writes(b: Bench, gallery: str) -> Iterator[Feature]:
    path, untouched = f"/galleries/{gallery}", itertools.count()

    def person(_: int) -> str:
        return f"p{next(untouched)}"

    def sighting(_: int) -> str:
        return f"t{TRACKLETS_A_PERSON * next(untouched)}"

    yield Feature(
        "relabel a tracklet",
        lambda known: b.http.patch(f"{path}/tracklets/{known}", json={"identity": known}),
        lambda known: b.client.relabel_tracklet(gallery, known, identity=known),
        given=sighting,
        runs=RUNS,
    )
    yield Feature(
        "rename an identity",
        lambda name: b.http.patch(f"{path}/identities/{name}", json={"name": f"new-{name}"}),
        lambda name: b.client.rename_identity(gallery, name, f"new-{name}"),
        given=person,
        runs=RUNS,
    )
    yield Feature(
        "merge two identities",
        lambda names: b.post(f"{path}/identities/merge", identities=names, into=names[0]),
        lambda names: b.client.merge_identities(gallery, names, into=names[0]),
        given=lambda n: [person(n), person(n)],
        runs=RUNS,
    )
    yield Feature(
        "erase a tracklet",
        lambda known: b.http.delete(f"{path}/tracklets/{known}"),
        lambda known: b.client.erase_tracklet(gallery, known),
        lambda known: ["erase", "tracklet", known, "-g", gallery, "--yes"],
        given=sighting,
        runs=RUNS,
    )
    yield Feature(
        "erase an identity",
        lambda name: b.http.delete(f"{path}/identities/{name}"),
        lambda name: b.client.erase_identity(gallery, name),
        lambda name: ["erase", "identity", name, "-g", gallery, "--yes"],
        given=person,
        runs=RUNS,
    )


def kept_frames(b: Bench) -> Iterator[Feature]:
    b.client.create_gallery("walks")
    job = b.client.wait(b.client.start_tracklet("walks", tracklet(0), id="t"))
    number = b.client.tracklet("walks", "t").selection.cycles[0][0]
    yield Feature(
        "read a kept frame",
        lambda _: b.http.get(f"/galleries/walks/tracklets/t/frames/{number}"),
        lambda _: b.client.frame("walks", "t", number),
    )
    yield Feature(
        "read the flow energy",
        lambda _: b.get("/galleries/walks/tracklets/t/flow"),
        lambda _: b.client.flow("walks", "t"),
    )
    yield Feature("read a job", lambda _: b.get(f"/jobs/{job.id}"), lambda _: b.client.job(job.id))


def administration(b: Bench) -> Iterator[Feature]:
    yield listing(b, "audit")
    yield listing(b, "jobs")
    yield Feature(
        "make a gallery",
        lambda name: b.post("/galleries", name=name),
        b.client.create_gallery,
        lambda name: ["galleries", "create", name],
        given="g{}".format,
        runs=6,
    )
    yield Feature(
        "set a gallery's options",
        lambda _: b.http.patch("/galleries/walks", json={"false_match_rate": 0.02}),
        lambda _: b.client.change_gallery("walks", false_match_rate=0.02),
        lambda _: ["galleries", "set", "walks", "--false-match-rate", 0.02],
    )
    yield Feature(
        "list the galleries",
        lambda _: b.get("/galleries"),
        lambda _: list(b.client.galleries()),
        lambda _: ["galleries"],
    )
    yield Feature(
        "make a key",
        lambda name: b.post("/keys", name=name, roles=["search"]),
        lambda name: b.client.create_key(name, ["search"]),
        lambda name: ["keys", "create", name, "--role", "search"],
        given=str,
    )
    yield Feature(
        "list the keys",
        lambda _: b.get("/keys"),
        lambda _: list(b.client.api_keys()),
        lambda _: ["keys", "list"],
    )
    yield Feature(
        "revoke a key",
        lambda key: b.http.delete(f"/keys/{key}"),
        b.client.revoke_key,
        lambda key: ["keys", "revoke", key],
        given=lambda n: b.client.create_key(str(n), ["search"]).id,
    )
    yield Feature("list the models", lambda _: b.get("/models"), lambda _: list(b.client.models()))
    yield Feature(
        "read the metrics",
        lambda _: b.http.get(f"{b.server.url}/metrics"),
        lambda _: b.client.metrics(),
    )


def main(large: int = 50_000) -> None:
    with benching() as b:
        for gallery, size in (("small", SMALL), ("large", large)):
            vector_gallery(b.client, gallery, size)
            features = itertools.chain(reads(b, gallery, size), writes(b, gallery))
            b.run(f"records of {size:,} tracklets", features)
        b.run("administration", itertools.chain(kept_frames(b), administration(b)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
