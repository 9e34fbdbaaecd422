"""The queue's rules, on both engines."""

import contextlib
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from resight.domain.errors import UnavailableError
from resight.domain.records import Make
from resight.services import runner
from resight.services.jobs import MODEL_KINDS
from resight.services.metrics import Metrics
from resight.store import galleries, jobs, tables
from resight.store.blobs import Folder
from resight.store.postgres import Postgres
from resight.store.sqlite import Sqlite
from tests.calls import eventually


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "sqlite":
        opened = Sqlite(tmp_path / "db")
    else:
        opened = Postgres(request.getfixturevalue("engines").new_database())
    with contextlib.closing(opened):
        opened.migrate()
        yield opened


def queue(database, **kinds):
    with database.writing() as connection:
        name = next(iter(kinds))
        gallery = galleries.create(connection, name, Make(descriptor="external", dimensions=1))
        for job_id, kind in kinds.items():
            jobs.create(connection, gallery, job_id, kind=kind, key_id="admin")


def test_the_migrations_build_the_schema_that_the_code_expects(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []


def test_a_gallerys_model_jobs_take_turns_and_a_lapsed_lease_fences_its_holder(database):
    queue(database, first="adapt", second="rollback")
    queue(database, elsewhere="adapt")
    with database.writing() as connection:

        def next_due():
            return jobs.next_due(connection, MODEL_KINDS, [], in_turn=True)

        assert jobs.claim(connection, next_due(), "old").id == "first"
        assert jobs.claim(connection, "first", "rival") is None
        assert jobs.claim(connection, next_due(), "other").id == "elsewhere"
        assert next_due() is None
        jobs.void_leases(connection)
        assert jobs.claim(connection, next_due(), "new").attempts == 2
        assert not jobs.renew(connection, "old")
        assert jobs.renew(connection, "new", progress=1.0)
        jobs.advance(connection, "new", 0.5)
        jobs.cancel(connection, "first")  # too late: its last write is in
        assert jobs.finish(connection, "new", "succeeded")
        assert not jobs.finish(connection, "new", "failed")
        assert (jobs.get(connection, "first").progress, next_due()) == (1, "second")


def test_retries_are_bounded_and_a_concluded_job_is_not_done_twice(database, tmp_path, monkeypatch):
    calls = []

    def work(_service, run):
        calls.append(run.job.id)
        if run.job.id == "concluded":
            with database.writing() as connection:
                run.conclude(connection, {"done": True})
        raise UnavailableError("storage_unavailable", "it went away")

    monkeypatch.setitem(runner.WORK, "enrol", work)
    monkeypatch.setattr(runner, "FIRST_WAIT", timedelta())
    queue(database, failing="enrol", concluded="enrol", crashing="enrol")
    with database.writing() as connection:
        for _ in range(runner.ATTEMPTS):
            jobs.claim(connection, "crashing", "of a server that died")
            jobs.void_leases(connection)
    service = SimpleNamespace(
        database=database,
        new_job=threading.Event(),
        blobs=Folder(tmp_path),
        metrics=Metrics(),
        worker=SimpleNamespace(stop=lambda: None),
    )

    def ended():
        with database.reading() as connection:
            found = jobs.page(connection, 99, 9, None, None, None)
        return {job.id: job.result or job.error["code"] for job in found if job.finished_at}

    with contextlib.closing(runner.Runner(service)):
        eventually(lambda: len(ended()) == 3)
    assert ended() == {
        "failing": "storage_unavailable",
        "concluded": {"done": True},
        "crashing": "interrupted",
    }
    assert sorted(calls) == ["concluded", *["failing"] * runner.ATTEMPTS]
