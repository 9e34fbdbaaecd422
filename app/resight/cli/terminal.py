"""What every command shares: plain lines, tables, and how failures are told."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import typer

from resight.domain.errors import ResightError

INTERRUPTED = 130
_ACTED_ON = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Controls, marks that reorder a line, and the bytes of a file's name that are not text."""


def plain(text: object) -> str:
    """Spell out whatever a terminal would act on."""
    return _ACTED_ON.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(line: str) -> None:
    typer.echo(plain(line))


def note(line: str) -> None:
    """Tell the user something that is no part of the command's output."""
    typer.echo(plain(line), err=True)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row is one line in any window, so that ids can be copied and lines searched."""
    from rich.cells import cell_len

    lines = [list(map(_cell, row)) for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int) -> str:
        return cell + " " * (width - cell_len(cell))

    heading, *body = ("  ".join(map(padded, line, widths)).rstrip() for line in lines)
    typer.echo("\n".join([typer.style(heading, bold=True), *body]))


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    if isinstance(value, list):
        value = ", ".join(value)
    return "-" if value in (None, "") else plain(value)


@contextlib.contextmanager
def explained(extra: str | None = None) -> Iterator[None]:
    """End the command with one clear line, for a failure of ours or for a missing `extra`."""
    try:
        yield
    except (ResightError, OSError) as error:
        if isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
            raise
        for line in f"error: {error}".split("\n"):
            note(line)
        raise typer.Exit(1) from None
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        if error.name in ("celery", "obstore", "psycopg"):
            extra += ",cluster"
        note(
            f"error: this command needs {error.name}, from the `{extra}` extra. "
            f"In the project's folder, run: pip install '.[{extra}]'"
        )
        raise typer.Exit(1) from None
