import threading

import pytest

from resight.domain import priority


@pytest.fixture
def work(monkeypatch):
    """A thread of bulk work that gives way at every step, and the steps that it has done."""
    monkeypatch.setattr(priority, "SHORTEST_TURN", 0)
    done = []
    bulk = threading.Thread(target=lambda: done.extend(priority.giving_way("ab")), daemon=True)
    return bulk, done


def test_bulk_work_waits_for_a_search_but_a_search_does_not_wait_for_itself(work, monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 3_600)
    bulk, done = work
    with priority.urgent():
        assert list(priority.giving_way("xy")) == ["x", "y"]
        bulk.start()
        bulk.join(0.05)
        assert not done
    bulk.join(30)
    assert done == ["a", "b"]


def test_searches_without_end_do_not_stop_bulk_work(work):
    bulk, done = work
    with priority.urgent():
        bulk.start()
        bulk.join(30)
        assert done == ["a", "b"]


def test_a_search_that_waits_for_bulk_work_does_not_hold_it_up(work, monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_PAUSE", 3_600)
    bulk, done = work
    with priority.urgent():
        bulk.start()
        with priority.behind_bulk_work():
            bulk.join(30)
        assert done == ["a", "b"]
