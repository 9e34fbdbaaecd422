"""`resight serve`, `resight worker` and `resight migrate`"""

import os
from importlib.util import find_spec
from typing import Annotated

import typer

from resight.cli.consoles import out
from resight.cli.terminal import explained


def serve(
    host: Annotated[
        str, typer.Option(envvar="RESIGHT_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="RESIGHT_PORT", min=0, max=65535)] = 8000,
) -> None:
    """Run the API and console, and a worker unless RESIGHT_BROKER_URL is set."""
    # Idle BLAS and OpenMP threads spin by default, on the cores that the worker needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from resight.domain.settings import Settings

    with explained():
        settings = Settings.from_environment()
    with explained("api" if settings.broker_url else "server"):
        if not settings.broker_url:
            _require_torch()
        from resight.api import server

        server.serve(settings, host, port)


def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only say whether a worker on this host is ready.")
    ] = False,
) -> None:
    """Describe pictures for the API replicas at RESIGHT_BROKER_URL."""
    with explained("worker"):
        _require_torch()
        from resight.domain.settings import Settings
        from resight.worker import consumer

        if not check:
            consumer.work(Settings.from_environment())
        elif not consumer.is_working(Settings.from_environment()):
            out.print("No worker on this host is ready.")
            raise typer.Exit(1)


def migrate() -> None:
    """Bring the database up to this release, and store its model. `serve` does so too."""
    with explained("api"):
        from resight.bundles.bundle import Bundle
        from resight.domain.settings import Settings
        from resight.store.library import Library
        from resight.store.opening import opened

        settings = Settings.from_environment()
        with opened(settings) as database:
            Library.of(settings).install(Bundle.open(settings.model))
    out.print(f"Up to date: {database.name}", soft_wrap=True)


def _require_torch() -> None:
    if not find_spec("torch"):  # only the child process imports it
        raise ModuleNotFoundError(name="torch")
