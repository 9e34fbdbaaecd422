"""A loop that Numba has yet to compile would hold up a request for seconds."""

import contextlib
import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from numba.core.dispatcher import Dispatcher

from resight.domain.search import Query
from resight.index.ranking import Tuning
from resight.index.set_index import SetIndex
from resight.matching.sets import set_distances
from resight.services.indexes import Indexes
from tests.databases import migrated
from tests.sets import put, random_sets, tidy


def compiled():
    loops = (one for one in gc.get_objects() if issubclass(type(one), Dispatcher))
    return {f"{loop.__name__}{types}" for loop in loops for types in loop.signatures}


def compiled_by_a_start_and_then_by_searches(path):
    with contextlib.closing(migrated(path)) as database:
        Indexes(database).load_all()
    at_start, index = compiled(), SetIndex(7, Tuning(60, 15, 300, 20, typical=1_000))
    put(index, sets := random_sets(np.random.default_rng(0), range(1, 3_000), 7))
    tidy(index)
    for query in (Query(), Query(exact=True), Query(cameras=("gate",), distance="d_min")):
        for key in range(1, 20):
            hits = index.search(sets[key].vectors, query, leave_out=key)
            set_distances(index.vectors_of(key), hits.sets.unpacked())
    return at_start, compiled() - at_start


def test_a_start_leaves_no_loop_for_a_search_to_compile(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        at_start, later = fresh.submit(
            compiled_by_a_start_and_then_by_searches, tmp_path / "db"
        ).result()
    assert at_start
    assert later == set()
