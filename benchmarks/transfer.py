"""Whole galleries: export, import, erasure, backup and restore.

Run as `python -m benchmarks.transfer [TRACKLETS]`. An export of pictures includes their model.
"""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.features import Bench, Feature, benching
from benchmarks.inputs import labelled_gallery, vector_gallery
from benchmarks.interfaces import command
from benchmarks.timing import timed
from resight.domain.uploads import Upload

PEOPLE = 25


def transfers(b: Bench, gallery: str, tracklets: int) -> Iterator[Feature]:
    export, copies = b.folder / f"{gallery}.zip", []
    once = partial(Feature, runs=1, items=tracklets, unit="tracklets")

    def new_name(n: int) -> str:
        copies.append(f"copy-{n}")
        return copies[-1]

    yield once(
        "export",
        lambda _: export.write_bytes(b.http.get(f"/galleries/{gallery}/export").content),
        lambda _: b.client.export_gallery(gallery, export),
        lambda _: ["export", export, "-g", gallery, "--replace"],
    )
    yield once(
        f"import {export.stat().st_size / 1e6:.0f} MB",
        lambda name: b.form(f"/galleries/{name}/import", [Upload("g.zip", export.read_bytes())]),
        lambda name: b.client.import_gallery(name, export),
        lambda name: ["import", export, "-g", name],
        given=new_name,
    )
    yield once(
        "erase a gallery",
        lambda name: b.http.delete(f"/galleries/{name}"),
        b.client.erase_gallery,
        lambda name: ["erase", "gallery", name, "--yes"],
        given=lambda _: copies.pop(),
    )


def backups(b: Bench) -> None:
    """These commands open the data themselves: the server's, and then a new folder."""
    tracklets = sum(one.tracklets for one in b.client.galleries())
    file = b.folder / f"backup-{tracklets}.zip"
    for action, data in (("backup", "data"), ("restore", f"restored-{tracklets}")):
        run = partial(command, None, action, RESIGHT_DATA_DIR=str(b.folder / data))
        name = f"{action} of {tracklets:,} tracklets: CLI"
        timed(name, run, [file], items=tracklets, unit="tracklets", warm_up=0)


def main(large: int = 20_000) -> None:
    with benching() as b:
        labelled_gallery(b.client, "pictures", PEOPLE)
        b.run(f"moving {2 * PEOPLE} tracklets of pictures", transfers(b, "pictures", 2 * PEOPLE))
        backups(b)
        vector_gallery(b.client, "vectors", large)
        b.run(f"moving {large:,} tracklets of vectors", transfers(b, "vectors", large))
        backups(b)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
