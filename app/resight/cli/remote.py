"""What the commands that call a server share."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from resight.cli.terminal import explained, out
from resight.domain.errors import InvalidInputError
from resight.domain.uploads import Upload
from resight.media.paths import natural_key, read_uploads

if TYPE_CHECKING:
    from resight.client.http import Client

GalleryOption = Annotated[str, typer.Option("--gallery", "-g", envvar="RESIGHT_GALLERY")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the server's answer as JSON.")]
FpsOption = Annotated[
    float | None, typer.Option(help="Frames a second. Default: a clip's own, or 25.")
]


@contextlib.contextmanager
def connected() -> Iterator["Client"]:
    with explained():
        from resight.client.http import Client
        from resight.domain.settings import Settings

        with contextlib.closing(Client.from_settings(Settings.from_environment())) as client:
            yield client


def read_tracklet(paths: list[Path]) -> list[Upload]:
    """A shell lists `frame10` before `frame2`, so the files of one tracklet are sorted again."""
    if len(paths) > 1 and any(path.is_dir() for path in paths):
        detail = "a tracklet is one folder, or several files: give each folder a command of its own"
        raise InvalidInputError("several_folders", detail)
    ordered = sorted(paths, key=lambda path: natural_key(str(path)))
    return [upload for path in ordered for upload in read_uploads(path)]


def print_json(answer: Any) -> None:
    typer.echo(json.dumps(answer, indent=2))


def print_matches(answer: dict[str, Any]) -> None:
    matches = answer["matches"]
    if not matches:
        out.print("No tracklets to rank: the gallery is empty, or the filters keep none.")
        return
    table = Table(box=None, pad_edge=False)
    for heading in (
        "Rank",
        "Distance",
        "Probability",
        "Tracklet",
        "Identity",
        "Camera",
        "Observed",
    ):
        table.add_column(heading, overflow="fold")
    for rank, match in enumerate(matches, 1):
        labels = (
            match[name] or "-" for name in ("tracklet_id", "identity", "camera", "observed_at")
        )
        probability = "-" if match["probability"] is None else f"{match['probability']:.2f}"
        table.add_row(str(rank), f"{match['distance']:.3f}", probability, *labels)
    out.print(table)
    if answer["decision"]:
        out.print(f"Decision: {answer['decision']}")
