import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from resight.bundles.bundle import Bundle
from resight.domain.errors import InvalidInputError, UnavailableError
from resight.domain.settings import Settings
from resight.domain.uploads import Upload
from resight.worker import supervisor
from resight.worker.messages import Task
from tests.calls import eventually
from tests.files import crops
from tests.worker.crash import Crash

GOOD = Task("tracklet", [Upload(*crops(0)[0])], Bundle.open().manifest.id, "walking-cycle")


def test_only_the_upload_that_crashes_the_worker_fails(monkeypatch):
    monkeypatch.setattr(supervisor, "WAITING", 3)
    worker = supervisor.Supervisor(Settings(), Bundle.open())
    with ThreadPoolExecutor(3) as pool:
        futures = []
        for task in (
            GOOD,
            Task(
                "tracklet", [Upload("bad.jpg", Crash())], Bundle.open().manifest.id, "walking-cycle"
            ),
            GOOD,
        ):
            futures.append(pool.submit(worker.describe, task))
            eventually(lambda: len(worker._waiting) == len(futures))
        with pytest.raises(UnavailableError, match="queue is full"):
            worker.describe(GOOD)
        worker.start()
        try:
            with pytest.raises(InvalidInputError, match=r"bad\.jpg"):
                futures[1].result(120)
            assert futures[0].result(120)[0].frames == futures[2].result(120)[0].frames == 1
        finally:
            worker.stop()


def test_a_worker_that_cannot_start_says_why(tmp_path):
    shutil.copy(Bundle.open().folder / "manifest.json", tmp_path)
    with pytest.raises(InvalidInputError, match=r"trunk\.safetensors: No such file"):
        supervisor.Supervisor(Settings(), Bundle.open(tmp_path)).start().result(120)
