"""`resight demo`"""

import contextlib
import functools
import secrets
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resight.cli.consoles import err, out, progress_bars
from resight.cli.search import print_matches
from resight.cli.terminal import explained
from resight.domain.uploads import Upload

if TYPE_CHECKING:
    from resight.client import Client
    from resight.domain.arrays import Crop

FRAMES = 65
CAMERAS = ("gate", "hall")


def demo(
    people: Annotated[int, typer.Option(min=2, max=1000, help="How many figures to render.")] = 8,
    save: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            help="Also write the figures here, as crops and as footage, to try other commands on.",
        ),
    ] = None,
) -> None:
    """Enrol rendered walking figures from one camera, and find them again from another."""
    gallery = f"demo-{secrets.token_hex(4)}"
    with explained("server"), _any_server() as client, progress_bars() as bars:
        client.create_gallery(gallery)
        try:
            enrolled = [
                client.enrol_tracklet(
                    gallery,
                    _jpegs(_walk(n, 0)),
                    id=f"gate-{n}",
                    identity=f"figure-{n}",
                    camera="gate",
                )
                for n in bars.track(range(people), description="Enrolling")
            ]
            answers = [
                client.search(gallery, _jpegs(_walk(n, 1)), camera="hall", k=5)
                for n in bars.track(range(people), description="Searching")
            ]
        finally:
            client.erase_gallery(gallery)
        if save:
            for camera in bars.track(range(len(CAMERAS)), description="Saving"):
                _save(people, camera, save)
    out.print(f"Enrolled {people} figures that walk past the camera 'gate'.")
    if selection := enrolled[0].selection:
        out.print(f"figure-0 is kept as frames {selection.cycles}. {selection.reason}")
    out.print("\nSearching for figure-0 as the camera 'hall' saw it:")
    print_matches(answers[0])
    right = sum(one.matches[0].identity == f"figure-{n}" for n, one in enumerate(answers))
    out.print(f"\n{right} of {people} figures were ranked first.")


@functools.lru_cache(64)
def _walk(person: int, camera: int) -> list["Crop"]:
    from resight.media.figures import walk

    return walk(person, camera, FRAMES, step_frames=12 + (person + camera) % 4, phase=camera / 3)


def _jpegs(crops: list["Crop"]) -> list[Upload]:
    from resight.media.images import encode_jpeg

    return [Upload(f"{number:03}.jpg", encode_jpeg(crop)) for number, crop in enumerate(crops)]


def _save(people: int, camera: int, folder: Path) -> None:
    from resight.media.scenes import write_scene

    name, walks = CAMERAS[camera], [_walk(person, camera) for person in range(people)]
    for person, crops in enumerate(walks):
        (own := folder / "crops" / f"figure-{person}" / name).mkdir(parents=True, exist_ok=True)
        for upload in _jpegs(crops):
            (own / upload.name).write_bytes(upload.content)
    write_scene(walks, folder / f"{name}.mp4", folder / f"{name}.txt")


@contextlib.contextmanager
def _any_server() -> Iterator["Client"]:
    """The user's server if it is running, and otherwise one that lasts as long as the demo."""
    from resight.client import Client
    from resight.client.local import local_server
    from resight.domain.settings import Settings

    import_module("resight.media.figures")  # a missing extra is told before a server is started
    settings = Settings.from_environment()
    with contextlib.ExitStack() as parts:
        key = settings.key()
        client = parts.enter_context(Client(settings.url, key)) if key else None
        if not (client and client.ready()):
            err.print("No server is running, so the demo starts its own.")
            server = parts.enter_context(
                local_server(Path(parts.enter_context(tempfile.TemporaryDirectory())))
            )
            client = parts.enter_context(Client(server.url, server.key))
        yield client
