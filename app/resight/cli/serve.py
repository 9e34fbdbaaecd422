"""`resight serve`"""

import os
from importlib.util import find_spec
from typing import Annotated

import typer

from resight.cli.terminal import explained


def serve(
    host: Annotated[
        str, typer.Option(envvar="RESIGHT_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="RESIGHT_PORT", min=0, max=65535)] = 8000,
) -> None:
    """Run the API and its worker, with their state under RESIGHT_DATA_DIR."""
    # Idle BLAS and OpenMP threads spin by default, on the cores that the worker needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    with explained("server"):
        if not find_spec("torch"):  # only the worker imports it
            raise ModuleNotFoundError(name="torch")
        from resight.api import server
        from resight.domain.settings import Settings

        server.serve(Settings.from_environment(), host, port)
