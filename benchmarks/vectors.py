"""External galleries, small and large: enrolling, searching, listing, erasing and restarting.

Run as `python -m benchmarks.vectors [TRACKLETS ...]`. Each million takes 2 GB of memory and 4 GB of
disk. Above LARGEST_WHOLE, the peers and the search beside writes are left out, as they double that.
"""

import base64
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks import pressure, sightings, vector_peers
from benchmarks.interfaces import raw_http
from benchmarks.sightings import BATCH, Site, recall
from benchmarks.timing import heading, serving, timed
from resight.client import Client

SIZES = (10_000, 1_000_000)
LARGEST_WHOLE = 2_000_000
PROBES, STARTS = 100, 3
SEARCHES = {
    "a filter that keeps 50%": {"cameras": [str(number) for number in range(50)]},
    "a filter that keeps 1%": {"cameras": ["7"]},
    "a filter that keeps 0.01%": {"cameras": ["rare"]},
    "d_min": {"distance": "d_min"},
    "grouped by identity": {"group_by": "identity"},
}


def uploads(site: Site) -> Iterator[bytes]:
    """Each is made while the one before it is sent."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(site.upload, 0)
        for first in site.batches():
            ready, coming = coming.result(), maker.submit(site.upload, first + BATCH)
            yield ready


def searches(
    client: Client, http: httpx.Client, probes: list[np.ndarray], *, every: bool
) -> tuple[float, list[set[int]]]:
    """Return the plain search's median, and each probe's true best."""
    search, row = partial(sightings.search, http), partial(timed, unit="searches")
    truth = row("search: exact", partial(search, exact=True), probes).answers
    plain = row("search", search, probes * 3)
    print(f"  recall@10 {recall(plain.answers, truth):.3f}")
    row("search, by the client", lambda probe: client.search("g", vectors=probe), probes)
    for name, options in SEARCHES.items() if every else ():
        timing = row(f"search: {name}", partial(search, **options), probes)
        found = recall(timing.answers, [search(one, exact=True, **options) for one in probes])
        print(f"  recall@10 {found:.3f}; {timing.median / plain.median:.1f} times the plain search")
    return plain.median, truth


def records(http: httpx.Client, site: Site) -> None:
    """From places all through the gallery."""
    numbers = np.linspace(0, site.tracklets - 1_000, 100).astype(int).tolist()
    first = http.get("/galleries/g/tracklets", params={"limit": 1}).json()["next_cursor"]
    key = int(base64.urlsafe_b64decode(first))

    def page(path: str, place: object, **more: str) -> None:
        cursor = base64.urlsafe_b64encode(str(place).encode()).decode()
        http.get(f"/galleries/g/{path}", params={"cursor": cursor, **more})

    timed("a page of tracklets", lambda n: page("tracklets", key + n), numbers)
    timed("a page of one camera's", lambda _: page("tracklets", key, camera="7"), numbers)
    timed("a page of one identity's", lambda n: page("tracklets", 0, identity=str(n // 5)), numbers)
    timed("a page of identities", lambda n: page("identities", n // 5), numbers)
    timed("erase a tracklet", lambda n: http.delete(f"/galleries/g/tracklets/{n - n % 7}"), numbers)


def start(folder: Path, probe: np.ndarray | None) -> float:
    """Seconds until the server is ready and, given a probe, has answered it."""
    started = time.perf_counter()
    with serving(folder) as (client, _):
        if probe is not None:
            client.search("g", vectors=probe)
        return time.perf_counter() - started


def measure(site: Site, folder: Path) -> float:
    """Return the plain search's median."""
    heading(f"{site.tracklets:,} tracklets of vectors, over HTTP")
    probes, whole = site.probes(PROBES), site.tracklets <= LARGEST_WHOLE
    with serving(folder) as (client, server), raw_http(server) as http:
        sightings.create(http)
        enrol = partial(sightings.enrol, http)
        timed("enrol a batch", enrol, uploads(site), items=BATCH, unit="tracklets", warm_up=0)
        pressure.settle(client)
        median, truth = searches(client, http, probes, every=whole)
        records(http, site)
    with tempfile.TemporaryDirectory() as empty:
        rounds = range(STARTS if whole else 1)
        starts = [(start(Path(empty), None), start(folder, probes[0])) for _ in rounds]
    bare, full = np.median(starts, axis=0)
    print(f"restart: {full:.1f} s, {full / bare:.2f} times the {bare:.1f} s of an empty server")
    if whole:
        with serving(folder) as (client, server):
            pressure.search_beside_writes(client, server, site, probes)
        vector_peers.compare(site, probes, truth, median)
    return median


def main(sizes: list[int]) -> None:
    medians = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            medians.append(measure(Site(size), Path(folder)))
    print(f"\nThe last gallery's search takes {medians[-1] / medians[0]:.1f} times the first's.")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or list(SIZES))
