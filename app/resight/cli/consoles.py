"""Rich's consoles, for tables and progress bars. Plain lines need not wait for them to load."""

from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from rich.progress import Progress

# Without markup, a name such as "[red]" is printed as it is.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bars() -> "Progress":
    from rich.progress import Progress

    return Progress(console=err, transient=True, disable=not err.is_terminal)
