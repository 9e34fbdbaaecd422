import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from resight.bundles.bundle import Bundle, write_bundle
from resight.client.local import local_server
from resight.domain.errors import UnavailableError
from tests.calls import Gallery, connect, eventually, ok, on_disk, refused
from tests.files import crops


def worker_of(server):
    return psutil.Process(server.process.pid).children()[0].pid


def test_galleries_outlast_a_kill_and_an_upgrade_and_erasure_reaches_the_disk(tmp_path):
    secret = np.array([1234.5678, -8765.4321], np.float32)
    with local_server(tmp_path) as server, connect(server) as http:
        gallery, plane = Gallery(http), Gallery(http, descriptor="external", dimensions=2)
        gallery.enrol(crops(0, frames=12), id="kept")
        gallery.enrol(
            crops(1), id="gone", identity="a-private-name", metadata='{"x": "a-private-note"}'
        )
        ok(plane.add({"kept": [[3, 4]], "gone": [secret.tolist()]}))
        jpeg = gallery.call("GET", "/tracklets/gone/frames/0").content
        traces = [b"a-private-name", b"a-private-note", jpeg[-200:], secret.tobytes()]
        assert all(on_disk(tmp_path, trace) for trace in traces)
        ok(gallery.call("DELETE", "/tracklets/gone"))
        ok(plane.call("DELETE", "/tracklets/gone"))
        eventually(lambda: not any(on_disk(tmp_path, trace) for trace in traces))
        gallery.enrol(crops(2), id="last")
        expected = gallery.search(crops(1))
        with (
            pytest.raises(UnavailableError, match="another server is using"),
            local_server(tmp_path),
        ):
            pass
        server.process.kill()

    with local_server(tmp_path) as server, connect(server) as http:
        gallery, plane = Gallery(http, gallery.name), Gallery(http, plane.name)
        assert gallery.search(crops(1)) == pytest.approx(expected, abs=1e-5)
        assert plane.search(vectors=[[0, 0]]) == {"kept": 5}
        refused(plane.add({"gone": [secret.tolist()]}), 409, "tracklet_erased")
    assert server.process.returncode == 0

    shipped, other = Bundle.open(), tmp_path / "other"
    shutil.copytree(shipped.folder, other)
    changed = shipped.manifest.descriptors | {"ffn-lomo": {"trunk": 1.0, "ffn": 0.6, "lomo": 1.0}}
    write_bundle(other, shipped.manifest.model_copy(update={"descriptors": changed}), {})
    with local_server(tmp_path, RESIGHT_MODEL=str(other)) as server, connect(server) as http:
        gallery = Gallery(http, gallery.name)
        assert gallery.search(crops(1)) == pytest.approx(expected, abs=1e-5)
        assert Gallery(http).get()["model"] != gallery.get()["model"] == shipped.manifest.id
        shutil.rmtree(tmp_path / "data/models" / shipped.manifest.content_hash)
        refused(gallery.call("GET", "/export"), 409, "model_missing", shipped.manifest.id)


def test_the_first_start_makes_a_private_key_that_the_cli_finds(tmp_path):
    with local_server(tmp_path, RESIGHT_API_KEY="") as server:
        key_file = tmp_path / "data/api-key"
        log = (tmp_path / "serve.log").read_text()
        assert (str(key_file) in log, key_file.read_text().strip() in log) == (True, False)
        for path in (key_file, tmp_path / "data/resight.db"):
            assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert httpx.get(f"{server.url}/v1/galleries", trust_env=False).status_code == 401
        (tmp_path / "crop.png").write_bytes(crops(0)[0][1])
        settings = {"RESIGHT_DATA_DIR": str(tmp_path / "data"), "RESIGHT_URL": server.url}
        command = [sys.executable, "-m", "resight", "enroll", tmp_path / "crop.png"]
        assert b"Enrolled" in subprocess.check_output(command, env=os.environ | settings)


def test_requests_survive_the_workers_death(server, gallery):
    worker = worker_of(server)
    os.kill(worker, signal.SIGSTOP)
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(gallery.enrol, crops(n), id=f"t{n}") for n in range(3)]
        eventually(lambda: all(one.running() for one in waiting))
        assert gallery.get()["tracklets"] == 0
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: gallery.http.get("/readyz").status_code == 503)
        assert [one.result()["id"] for one in waiting] == ["t0", "t1", "t2"]
    assert worker_of(server) != worker
    ok(gallery.http.get("/readyz"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_torch_and_faiss_never_share_a_process(server, gallery):
    gallery.enrol(crops(0))
    api, worker = (
        Path(f"/proc/{pid}/maps").read_text() for pid in (server.process.pid, worker_of(server))
    )
    assert ("faiss" in api, "libtorch" in api) == (True, False)
    assert ("faiss" in worker, "libtorch" in worker) == (False, True)
