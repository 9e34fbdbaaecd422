"""Running the service under uvicorn."""

import contextlib
import gc
import logging
import signal
import socket
import sys

import uvicorn

from resight.api.app import create_app
from resight.domain.errors import ConflictError
from resight.domain.logs import start_logging
from resight.domain.settings import Settings
from resight.services.running import running

log = logging.getLogger(__name__)

GRACE_SECONDS = 25


def serve(settings: Settings, host: str, port: int) -> None:
    """Serve until interrupted. The port is taken first, so that a clash is told at once."""
    start_logging(settings)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        detail = (
            f"cannot listen on {host} port {port} ({error.strerror}): choose another with --port"
        )
        raise ConflictError("cannot_listen", detail) from None
    # uvicorn raises the signal again once it has stopped; this lets the service close after it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), listener, running(settings) as service:
        address = f"[{host}]" if family == socket.AF_INET6 else host
        log.info(
            "serving the console on http://%s:%d, and the API reference at /docs",
            address,
            listener.getsockname()[1],
        )
        config = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,  # `Envelope` writes one without the paths
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        _keep_searches_prompt()
        uvicorn.Server(config).run([listener])


def _keep_searches_prompt() -> None:
    # A search lets go of the GIL dozens of times, and would wait 5 ms behind bulk work for each.
    sys.setswitchinterval(0.0001)
    # A full collection stops every thread while it walks the modules, which never become garbage.
    gc.freeze()
    gc.set_threshold(5_000)
