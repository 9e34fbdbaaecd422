"""Vector search while the gallery is being enrolled into, erased from, or indexed again."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks import sightings
from benchmarks.interfaces import raw_http
from benchmarks.sightings import BATCH, Site
from benchmarks.timing import timed
from resight.client import Client
from resight.client.local import LocalServer

SECONDS = 8
BATCHES = 16


def reindexing(client: Client) -> bool:
    return 'queue_depth{queue="indexes"} 0.0' not in client.metrics()


def settle(client: Client) -> None:
    """Wait until the index, and then its snapshot, have nothing left to do."""
    while reindexing(client) or 'queue_depth{queue="snapshots"} 0.0' not in client.metrics():
        time.sleep(0.5)


def search_beside_writes(
    client: Client, server: LocalServer, site: Site, probes: list[np.ndarray]
) -> None:
    """It leaves the gallery larger, by as much as its own size."""
    with raw_http(server) as http, raw_http(server) as writer:
        search, firsts = partial(sightings.search, http), itertools.count(site.tracklets, BATCH)
        idle = timed("search, idle", search, probes * 10, unit="searches").p99

        def beside(name: str, steps: Iterator[Callable[[], object]]) -> None:
            ended, deadline = threading.Event(), time.monotonic() + SECONDS

            def write() -> int:
                try:
                    due = itertools.takewhile(lambda _: time.monotonic() < deadline, steps)
                    return len([step() for step in due])
                finally:
                    ended.set()

            meanwhile = itertools.takewhile(lambda _: not ended.is_set(), itertools.cycle(probes))
            with ThreadPoolExecutor(1) as pool:
                writes = pool.submit(write)
                timing = timed(f"search while {name}", search, meanwhile, warm_up=0)
            print(f"  p99 is {timing.p99 / idle:.1f} times the idle one; {writes.result()} calls")

        one = {"vectors": probes[0].tolist(), "counts": [len(probes[0])]}
        singly = partial(writer.post, "/galleries/g/vectors")
        numbers = itertools.count(10 * site.tracklets + BATCHES * BATCH)
        beside(
            "enrolling one at a time", (partial(singly, json=one | {"ids": [n]}) for n in numbers)
        )
        paths = (f"/galleries/g/tracklets/{number}" for number in range(2, site.tracklets, 7))
        beside("erasing", (partial(writer.delete, path) for path in paths))
        uploads = [site.upload(next(firsts)) for _ in range(BATCHES)]
        beside("enrolling in bulk", (partial(sightings.enrol, writer, one) for one in uploads))
        # An index is made again when its gallery has doubled.
        while not reindexing(client):
            sightings.enrol(writer, site.upload(next(firsts)))
        waits = itertools.repeat(partial(time.sleep, 0.5))
        beside("the index is rebuilt", itertools.takewhile(lambda _: reindexing(client), waits))
