"""Child processes, which speak to their parent in pickles over standard input and output."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import IO, Any

from resight.domain.logs import start_logging
from resight.domain.settings import Settings

_SECRETS = ("api_key", "database_url", "broker_url")
THREADS = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "10000", "OPENBLAS_NUM_THREADS": "1"}
"""Idle threads spin long enough to bridge two kernels, and then leave the cores to decoding."""


def spawn(module: str, settings: Settings) -> "subprocess.Popen[bytes]":
    """A child decodes what strangers made, so it is told no secret that it can do without."""
    environment = THREADS | dict(os.environ)
    for name in _SECRETS:
        environment.pop(f"RESIGHT_{name.upper()}", None)
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
    )
    send(process.stdin, settings.model_copy(update=dict.fromkeys(_SECRETS)))
    return process


def become_child() -> tuple[Settings, IO[bytes]]:
    """Return the parent's settings, and where to write replies."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # the parent finishes its requests first
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    settings: Settings = pickle.load(sys.stdin.buffer)
    start_logging(settings)
    return settings, replies


def send(stream: Any, message: object) -> None:
    with contextlib.suppress(BrokenPipeError):  # the reader sees the exit too, and deals with it
        pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
        stream.flush()


def receive(stream: Any) -> Any:
    """None once the other end has gone."""
    try:
        return pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        return None


def listen(accept: Callable[[Any], None]) -> None:
    """Pass on the parent's messages, and end this process when it has gone, however it went."""
    try:
        while (message := receive(sys.stdin.buffer)) is not None:
            accept(message)
            del message  # do not hold pictures while idle
    finally:
        os._exit(0)
