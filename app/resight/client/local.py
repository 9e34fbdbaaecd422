"""A server of one's own, as a child process: for the demo, the tests and the benchmarks."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from resight.client.client import Client
from resight.domain.errors import UnavailableError

START_SECONDS = 600


@dataclass(frozen=True)
class LocalServer:
    url: str
    key: str
    process: subprocess.Popen[bytes]


@contextlib.contextmanager
def local_server(folder: Path, **environment: str) -> Iterator[LocalServer]:
    """Serve on a free loopback port, with the data and the log in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key, log_path = secrets.token_urlsafe(32), folder / "serve.log"
    settings = {"RESIGHT_DATA_DIR": str(folder / "data"), "RESIGHT_API_KEY": key, **environment}
    command = [
        sys.executable,
        "-P",
        "-m",
        "resight",
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with log_path.open("wb") as log:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)
    server = LocalServer(f"http://127.0.0.1:{port}", key, process)
    try:
        deadline = time.monotonic() + START_SECONDS
        with Client(server.url, key) as client:
            while not client.ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    detail = f"the server did not start:\n{log_path.read_text()[-2000:]}"
                    raise UnavailableError("no_answer", detail)
                time.sleep(0.05)
        yield server
    finally:
        process.terminate()
        process.wait()
