"""What every command shares: the consoles, progress bars, and how failures are told."""

import contextlib
from collections.abc import Iterator

import typer
from rich.console import Console
from rich.progress import Progress

from resight.domain.errors import ResightError

# Without markup, a name such as "[red]" is printed as it is.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bars() -> Progress:
    return Progress(console=err, transient=True)


@contextlib.contextmanager
def explained(extra: str | None = None) -> Iterator[None]:
    """End the command with one clear line, for a failure of ours or for a missing `extra`."""
    try:
        yield
    except (ResightError, OSError) as error:
        err.print(f"error: {error}")
        raise typer.Exit(1) from None
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        if error.name in ("celery", "obstore", "psycopg"):
            extra += ",cluster"
        err.print(
            f"error: this command needs {error.name}, from the `{extra}` extra. "
            f"In the project's folder, run: pip install '.[{extra}]'"
        )
        raise typer.Exit(1) from None
