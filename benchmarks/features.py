"""A table of features, each timed through every interface that has it."""

import contextlib
import itertools
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import httpx

from benchmarks.interfaces import command, raw_http
from benchmarks.timing import Call, heading, serving, timed
from resight.client import Client
from resight.client.local import LocalServer
from resight.domain.uploads import Upload

COMMAND_RUNS = 2
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Feature:
    """Each run is given what `given` made, untimed, of a number that no other run has."""

    name: str
    http: Call | None = None
    client: Call | None = None
    cli: Callable[[Any], Sequence[object]] | None = None
    """Gives the command's arguments."""
    _: KW_ONLY
    given: Callable[[int], Any] = int
    runs: int = 30
    items: float = 1
    unit: str = "calls"


class Bench:
    """A server, the ways to call it, and a folder for inputs. Paths are under /v1."""

    def __init__(self, client: Client, server: LocalServer, http: httpx.Client, folder: Path):
        self.client, self.server, self.http, self.folder = client, server, http, folder
        self._numbers = itertools.count()

    def run(self, title: str, features: Iterable[Feature]) -> None:
        heading(title)
        for one in features:
            by_command = one.cli and (lambda given, line=one.cli: self.command(*line(given)))
            # The first interface warms the server up for the others, unless the work is long.
            warm_up = int(one.runs > 1)
            for interface, call, runs in (
                ("HTTP", one.http, one.runs),
                ("client", one.client, one.runs),
                ("CLI", by_command, min(one.runs, COMMAND_RUNS)),
            ):
                if call:
                    inputs = [one.given(next(self._numbers)) for _ in range(warm_up + runs)]
                    rate = {"items": one.items, "unit": one.unit}
                    timed(f"{one.name}: {interface}", call, inputs, warm_up=warm_up, **rate)
                    warm_up = 0

    def command(self, *arguments: object) -> str:
        return command(self.server, *arguments)

    def get(self, path: str, **query: Any) -> Any:
        return self.http.get(path, params=query).json()

    def post(self, path: str, **fields: Any) -> Any:
        return self.http.post(path, json=fields).json()

    def form(
        self,
        path: str,
        files: Sequence[Upload] | Mapping[str, Sequence[Upload]],
        headers: Mapping[str, str] | None = None,
        **fields: str,
    ) -> Any:
        named = files if isinstance(files, Mapping) else {"files": files}
        parts = [(part, (one.name, one.content)) for part, some in named.items() for one in some]
        request = self.http.build_request("POST", path, files=parts, data=fields, headers=headers)
        request.read()  # in one write, as curl would send it
        return self.http.send(request).json()

    def finished(self, job: dict[str, Any]) -> Any:
        while job["state"] in ("queued", "running"):
            time.sleep(POLL_SECONDS)
            job = self.get(f"/jobs/{job['id']}")
        if job["state"] != "succeeded":
            raise RuntimeError(f"the job did not succeed: {job}")
        return job["result"]


@contextlib.contextmanager
def benching() -> Iterator[Bench]:
    """The server's data is in `folder / "data"`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as (client, server),
        raw_http(server) as http,
    ):
        yield Bench(client, server, http, Path(folder))
