"""The three ways to call a server, each reporting to the meters."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from benchmarks.meters import METERS, MeteredTransport, peak_mib
from resight.client import Client
from resight.client.local import LocalServer

_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=3)
# The peak that `wait4` gives for a child starts from its parent's size, so it reports its own.
_ENTRY_POINT = """
import atexit, os, sys
status = sys.argv.pop(1)
if os.path.exists("/proc/self/status"):
    atexit.register(lambda: open(status, "w").write(open("/proc/self/status").read()))
from resight.cli.main import app
app(prog_name="resight")
"""


def raw_http(server: LocalServer) -> httpx.Client:
    """Paths are under /v1, and an answer that is not a success raises."""
    return httpx.Client(
        base_url=f"{server.url}/v1",
        headers={"Authorization": f"Bearer {server.key}"},
        timeout=900,
        trust_env=False,
        transport=MeteredTransport(limits=_LIMITS),
        event_hooks={"response": [_succeeded]},
    )


def typed_client(server: LocalServer) -> Client:
    return Client(server.url, server.key, transport=MeteredTransport(limits=_LIMITS))


def command(server: LocalServer | None, *arguments: object, **environment: str) -> str:
    """Run `resight` in a new process, as its installed script does, and return its output."""
    address = {"RESIGHT_URL": server.url, "RESIGHT_API_KEY": server.key} if server else {}
    with tempfile.NamedTemporaryFile() as status:
        line = [sys.executable, "-P", "-c", _ENTRY_POINT, status.name, *map(str, arguments)]
        settings = os.environ | address | environment
        done = subprocess.run(line, env=settings, capture_output=True, text=True)
        METERS.unheard = True
        METERS.command_mib = max(METERS.command_mib, peak_mib(Path(status.name)))
    if done.returncode:
        raise RuntimeError(f"resight {arguments[0]} failed:\n{done.stderr}")
    return done.stdout


def _succeeded(response: httpx.Response) -> None:
    if not response.is_success:
        raise RuntimeError(f"{response.url.path}: {response.read().decode()}")
