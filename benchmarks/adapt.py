"""Adapting, rolling back and rebuilding, each from the request to the switch.

Run as `python -m benchmarks.adapt [PEOPLE]`. Each person has a still from each of two cameras.
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.features import Bench, Feature, benching
from benchmarks.inputs import labelled_gallery

SMALL = 60


def over_http(b: Bench, gallery: str, change: str, **fields: str) -> Any:
    return b.finished(b.post(f"/galleries/{gallery}/{change}", **fields))


def by_client(b: Bench, gallery: str, change: str, **fields: str) -> Any:
    return getattr(b.client, change)(gallery, **fields)


def changes(b: Bench, people: int, *, every_interface: bool) -> Iterator[Feature]:
    """In an order that gives each all its work: a rollback of nothing would be refused."""
    gallery = f"people-{people}"
    labelled_gallery(b.client, gallery, people)
    once = partial(Feature, runs=1, items=2 * people, unit="tracklets")

    def step(interface: str, name: str, change: str, **fields: str) -> Feature:
        call = over_http if interface == "http" else by_client
        return once(name, **{interface: lambda _: call(b, gallery, change, **fields)})

    def round_trip(interface: str, old: str, new: str) -> Iterator[Feature]:
        generation = b.client.gallery(gallery).generation
        yield step(interface, f"adapt with {old}", "adapt")
        if b.client.gallery(gallery).generation == generation:
            raise RuntimeError("the adaptation was not applied, so its time holds no switch")
        yield step(interface, f"roll back with {old}", "rollback")
        yield step(interface, f"rebuild as {new}", "rebuild", descriptor=new)

    yield from round_trip("http", "ffn-lomo", "walking-cycle")
    if every_interface:
        yield from round_trip("client", "walking-cycle", "ffn-lomo")
        yield once("adapt with ffn-lomo", cli=lambda _: ["adapt", "-g", gallery])
    else:
        yield step("http", "adapt with walking-cycle", "adapt")


def main(large: int = 1_000) -> None:
    with benching() as b:
        # A long job's time does not depend on who asked for it.
        for people, every_interface in ((SMALL, True), (large, False)):
            features = changes(b, people, every_interface=every_interface)
            b.run(f"changing the model of {people:,} people", features)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
