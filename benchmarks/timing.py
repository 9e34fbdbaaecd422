"""What the benchmarks share: a server of their own, and one way to time and print."""

import contextlib
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.interfaces import typed_client
from benchmarks.meters import METERS
from resight.client import Client
from resight.client.local import LocalServer, local_server

Call = Callable[[Any], Any]
_ROW = "{:<58}{:>5}{:>11}{:>10}{:>24}{:>8}{:>9}  {}"


@contextlib.contextmanager
def serving(folder: Path | None = None, **environment: str) -> Iterator[tuple[Client, LocalServer]]:
    """Rows that are timed meanwhile give this server's memory. A `folder` keeps its data."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        local_server(folder or Path(scratch), **environment) as server,
        typed_client(server) as client,
    ):
        outer, METERS.server = METERS.server, server
        try:
            yield client, server
        finally:
            METERS.server = outer


@dataclass
class Timing:
    """Times are in milliseconds. `answers` has the warm-up's too, and the other lists do not."""

    answers: list[Any] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    stages: list[Counter[str]] = field(default_factory=list)
    server_mib: float = 0
    command_mib: float = 0

    @property
    def median(self) -> float:
        return float(np.median(self.times))

    @property
    def p99(self) -> float:
        return float(np.percentile(self.times, 99))


def heading(title: str) -> None:
    columns = ("runs", "median ms", "p99 ms", "throughput", "MiB", "command", "ms in each stage")
    print("\n" + _ROW.format(title.upper(), *columns), flush=True)


def timed(
    name: str,
    call: Call,
    inputs: Iterable[Any],
    *,
    items: float = 1,
    unit: str = "calls",
    warm_up: int = 1,
) -> Timing:
    """Print a row for `call` on each input after the warm-up. One call does `items` of `unit`."""
    (timing,) = interleaved({name: call}, inputs, items=items, unit=unit, warm_up=warm_up)
    return timing


def interleaved(
    calls: Mapping[str, Call],
    inputs: Iterable[Any],
    *,
    items: float = 1,
    unit: str = "calls",
    warm_up: int = 1,
    pause: float = 0,
) -> list[Timing]:
    """Give each input to every call in turn, so that a busy spell slows them all alike.

    A `pause`, in seconds, lets one call's spinning threads go to sleep before the next starts.
    """
    timings, rest = [Timing() for _ in calls], iter(inputs)
    for one in islice(rest, warm_up):
        for call, timing in zip(calls.values(), timings, strict=True):
            timing.answers.append(call(one))
    # A lone call's inputs run back to back, with no reading of meters between them.
    turns = [[one] for one in rest] if len(calls) > 1 else [rest]
    for turn in turns:
        for call, timing in zip(calls.values(), timings, strict=True):
            time.sleep(pause)
            _measure(call, turn, timing)
    for name, timing in zip(calls, timings, strict=True):
        report(name, timing, items=items, unit=unit)
    return timings


def report(name: str, timing: Timing, *, items: float = 1, unit: str = "calls") -> None:
    rate = 1000 * items * len(timing.times) / sum(timing.times)
    names = dict.fromkeys(stage for stages in timing.stages for stage in stages)
    medians = {stage: np.median([one[stage] for one in timing.stages]) for stage in names}
    row = _ROW.format(
        name,
        len(timing.times),
        f"{timing.median:,.1f}",
        f"{timing.p99:,.1f}",
        f"{rate:,.{0 if rate >= 100 else 1}f} {unit}/s",
        *(f"{mib:,.0f}" if mib else "-" for mib in (timing.server_mib, timing.command_mib)),
        ", ".join(f"{stage} {spent:.1f}" for stage, spent in medians.items() if spent),
    )
    print(row.rstrip(), flush=True)


def _measure(call: Call, inputs: Iterable[Any], timing: Timing) -> None:
    before = METERS.stage_totals()
    METERS.reset()
    for one in inputs:
        start = time.perf_counter()
        answer = call(one)
        timing.times.append(1000 * (time.perf_counter() - start))
        timing.answers.append(answer)
        timing.stages.append(METERS.take_stages())
        if METERS.unheard:
            totals = METERS.stage_totals()
            timing.stages[-1], before = totals - before, totals
    timing.server_mib = max(timing.server_mib, METERS.server_mib())
    timing.command_mib = max(timing.command_mib, METERS.command_mib)
