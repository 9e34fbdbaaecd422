"""What the benchmarks share: a server of their own, and one way to time and print."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from resight.client import Client
from resight.client.local import LocalServer, local_server


@contextlib.contextmanager
def serving() -> Iterator[tuple[Client, LocalServer]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        local_server(Path(folder)) as server,
        Client(server.url, server.key) as client,
    ):
        yield client, server


def timed(name: str, call: Callable[[Any], Any], inputs: Sequence[Any]) -> list[Any]:
    """Print the time of `call` on each input but the first, which warms up. Return all answers."""
    answers, times = [], []
    for one in inputs:
        start = time.perf_counter()
        answers.append(call(one))
        times.append(1000 * (time.perf_counter() - start))
    median, worst = np.percentile(times[1:], [50, 99])
    print(f"{name:<52}{median:>8.1f} ms, p99 {worst:.1f}", flush=True)
    return answers
