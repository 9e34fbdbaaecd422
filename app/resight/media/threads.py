"""Sharing one request's frames out among the cores, for work that lets go of the GIL."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARES = min(4, os.cpu_count() or 1)


def in_shares(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item], least: int
) -> list[Result]:
    """Call `work` on consecutive shares of `items`, each of `least` or more."""
    count = max(1, min(SHARES, len(items) // least))
    edges = (len(items) * share // count for share in range(count + 1))
    first, *rest = (items[start:stop] for start, stop in pairwise(edges))
    futures = [_helpers().submit(work, share) for share in rest]
    # A share that no helper has begun is done here, so a probe never waits behind bulk work.
    return [
        work(first),
        *(
            work(share) if one.cancel() else one.result()
            for share, one in zip(rest, futures, strict=True)
        ),
    ]


def each_in_shares(
    work: Callable[[Item], Result], items: Sequence[Item], least: int
) -> list[Result]:
    shares = in_shares(lambda share: list(map(work, share)), items, least)
    return [result for share in shares for result in share]


@functools.cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(SHARES, "share")
