import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from resight.bundles.bundle import Bundle
from resight.domain.errors import InvalidInputError
from resight.domain.settings import Settings
from resight.domain.uploads import Upload
from resight.worker.decoders import Decoders, decoder_count
from resight.worker.decoding import decode
from resight.worker.messages import Task
from resight.worker.supervisor import Supervisor
from tests.calls import eventually
from tests.files import crops
from tests.worker.crash import Crash

MANIFEST = Bundle.open().manifest
NEEDS = (MANIFEST.architecture, ["trunk", "ffn", "lomo"])


def task_of(*files, purpose="tracklet"):
    uploads = [Upload(*file) for file in files]
    return Task(purpose, uploads, MANIFEST.id, "ffn-lomo", keep_frames=True)


WALK = task_of(*crops(0, frames=40))


def running(processes):
    alive = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return alive


@pytest.fixture(scope="module")
def decoders():
    pool = Decoders(Settings(), 2)
    yield pool
    for _ in range(2):
        pool._idle.get().end()


def test_processes_are_automatic_only_with_a_gpu():
    assert decoder_count(Settings(), 16, gpu=False) == 0
    assert [decoder_count(Settings(), cores, gpu=True) for cores in (1, 6, 64)] == [2, 5, 9]
    assert decoder_count(Settings(decoders=0), 16, gpu=True) == 0
    assert decoder_count(Settings(decoders=3), 16, gpu=False) == 3


def test_a_decoder_loads_no_network():
    code = "import sys, resight.worker.decoders; print({'torch', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_process_gives_what_a_thread_does(decoders):
    (apart,), (here,) = decoders.decode(WALK, *NEEDS), decode(WALK, *NEEDS)
    assert (apart.selection, apart.frames, apart.kept) == (here.selection, 40, here.kept)
    np.testing.assert_array_equal(apart.prepared.crops, here.prepared.crops)
    for name, rows in here.prepared.blocks.items():
        np.testing.assert_allclose(apart.prepared.blocks[name], rows, atol=1e-6)
    with pytest.raises(InvalidInputError, match=r"notes\.txt: not a picture"):
        decoders.decode(task_of(("notes.txt", b"x")), *NEEDS)


def test_only_the_upload_that_crashes_a_decoder_fails(decoders):
    crash = task_of(("bad.jpg", Crash()))
    with ThreadPoolExecutor(4) as pool:
        bad, *good = (pool.submit(decoders.decode, one, *NEEDS) for one in (crash, *[WALK] * 3))
        with pytest.raises(InvalidInputError, match=r"bad\.jpg: this upload crashed"):
            bad.result()
        assert [one.result()[0].frames for one in good] == [40] * 3
    assert [decoders.decode(WALK, *NEEDS)[0].frames for _ in range(2)] == [40] * 2


def test_a_worker_replaces_a_lost_decoder_and_none_outlives_it():
    worker = Supervisor(Settings(decoders=1, runtime="torch"), Bundle.open())
    try:
        worker.start().result(120)
        process = psutil.Process(worker._process.pid)
        (first,) = process.children()
        first.kill()
        stills = worker.describe(task_of(*crops(1, frames=2), purpose="stills"))
        assert [one.descriptors.shape[0] for one in stills] == [1, 1]
        (second,) = process.children()
    finally:
        worker.stop()  # by SIGKILL, so the worker has no say in it
    eventually(lambda: not running([first, second]))
