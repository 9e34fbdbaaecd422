"""What the commands that call a server share."""

import atexit
import contextlib
import gc
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from resight.cli.terminal import INTERRUPTED, explained, note, print_table, say
from resight.domain.errors import InvalidInputError, ResightError
from resight.media.paths import natural_key

if TYPE_CHECKING:
    from resight.client import Client, Job
    from resight.client.results import Result

Item = TypeVar("Item", bound="Result")

GalleryOption = Annotated[str, typer.Option("--gallery", "-g", envvar="RESIGHT_GALLERY")]
AnyGalleryOption = Annotated[
    str | None, typer.Option("--gallery", "-g", help="Only this gallery's.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")]
LimitOption = Annotated[int, typer.Option(min=0, help="The most to list; 0 lists all.")]
FpsOption = Annotated[
    float | None, typer.Option(help="Frames a second. Default: a clip's own, or 25.")
]
BoxOption = Annotated[
    list[str] | None,
    typer.Option(
        "--box",
        metavar="LEFT,TOP,WIDTH,HEIGHT",
        help="Where the person is in a full picture. One for all pictures, or one for each.",
    ),
]


@contextlib.contextmanager
def connected() -> Iterator["Client"]:
    atexit.register(gc.freeze)  # or collecting garbage at exit takes an eighth of a search's time
    # httpx would load its own command line, with Click, Rich and Pygments, unless this is absent.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    with explained():
        from resight.client import Client

        with Client() as client:
            yield client


def in_frame_order(paths: list[Path]) -> list[Path]:
    """A shell lists `frame10` before `frame2`, so the files of one tracklet are sorted again."""
    if len(paths) > 1 and any(path.is_dir() for path in paths):
        detail = "a tracklet is one folder, or several files: give each folder a command of its own"
        raise InvalidInputError("several_folders", detail)
    return sorted(paths, key=lambda path: natural_key(str(path)))


def boxes_of(texts: list[str] | None, paths: list[Path]) -> list[list[float]] | None:
    """One for each file is given in the command's order, and follows it into frame order."""
    try:
        boxes = [list(map(float, text.replace(",", " ").split())) for text in texts or []]
    except ValueError:
        boxes = [[]]
    if any(len(box) != 4 for box in boxes):
        raise typer.BadParameter("give four numbers: left,top,width,height", param_hint="--box")
    if len(boxes) == len(paths):
        pairs = sorted(zip(paths, boxes, strict=True), key=lambda pair: natural_key(str(pair[0])))
        boxes = [box for _, box in pairs]
    return boxes or None


@contextlib.contextmanager
def bar(title: str) -> Iterator[Callable[[float, float], None]]:
    """Give a function that takes how much is done, and of how much."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from resight.cli.consoles import progress_bars

    with progress_bars() as bars:
        task = bars.add_task(title, total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def follow(client: "Client", job: "Job", title: str, if_cancelled: str) -> "Job":
    """Wait for a job that this command started. Ctrl-C cancels it."""
    try:
        with bar(title) as show:
            return client.wait(job, progress=lambda now: show(now.progress, 1))
    except KeyboardInterrupt:
        try:
            client.cancel_job(job.id)
            note(f"Cancelled job {job.id}. {if_cancelled}")
        except ResightError as error:
            note(f"Job {job.id} was not cancelled: {error}")
        raise typer.Exit(INTERRUPTED) from None


def print_json(answer: Any) -> None:
    typer.echo(json.dumps(answer, indent=2, default=lambda one: one.model_dump(mode="json")))


def print_list(
    items: Iterable[Item],
    headings: Sequence[str],
    row: Callable[[Item], Sequence[object]],
    *,
    as_json: bool,
    limit: int = 0,
) -> None:
    """`items` holds one more than a `limit` that it passes."""
    found = list(items)
    shown = found[: limit or None]
    if as_json:
        print_json(shown)
    elif shown:
        print_table(headings, map(row, shown))
    else:
        say("There are none.")
    if len(found) > len(shown):
        note(f"These are the first {limit:,}. `--limit 0` lists all.")


def one_more(limit: int) -> int | None:
    return limit + 1 if limit else None
