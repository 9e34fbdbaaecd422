"""`resight backup` and `resight restore`"""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resight.cli.consoles import out
from resight.cli.terminal import explained

if TYPE_CHECKING:
    from resight.domain.records import Gallery


def backup(file: Annotated[Path, typer.Argument(help="The zip to write.")]) -> None:
    """Copy every gallery, key, model in use and the audit log to one file, while serving."""
    with explained("api"):
        from resight.domain.settings import Settings
        from resight.services.backups import back_up

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # to clear its files away
        held = back_up(Settings.from_environment(), file)
    out.print(f"Wrote {file}: {_counted(held)}.", soft_wrap=True)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of galleries of the same names.")
    ] = False,
) -> None:
    """Restore a backup, less what has been erased here since. With SQLite, stop the server."""
    with explained("api"):
        from resight.domain.settings import Settings
        from resight.services import backups

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        done = backups.restore(Settings.from_environment(), file, replace=replace)
    out.print(f"Restored {_counted(done.galleries)}.")
    out.print(
        f"Left out, by this database's erasure markers: {done.erased_galleries:,} galleries "
        f"and {done.erased_tracklets:,} tracklets.",
        soft_wrap=True,
    )


def _counted(galleries: list["Gallery"]) -> str:
    return f"{sum(one.tracklets for one in galleries):,} tracklets in {len(galleries):,} galleries"
