"""Jobs and requests that are caught waiting: the worker is frozen until the test lets it go."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.calls import Gallery, connect, eventually, ok, on_disk, refused
from tests.files import crops


@contextlib.contextmanager
def frozen(server):
    (worker,) = psutil.Process(server.process.pid).children()
    worker.suspend()
    try:
        yield worker
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.resume()


def running(gallery, job):
    eventually(lambda: ok(gallery.http.get(f"/v1/jobs/{job['id']}"))["state"] == "running")
    return job


def waiting_probes(http):
    lines = http.get("/metrics").text.splitlines()
    return next(float(one.split()[1]) for one in lines if 'depth{queue="probes"}' in one)


def test_a_cancelled_job_changes_nothing_and_its_pictures_go(server, gallery):
    other = next(one for one in ("walking-cycle", "ffn-lomo") if one != gallery.get()["descriptor"])
    gallery.enrol(crops(0), id="kept")
    folder, before = server.log.parent, gallery.get()
    private = {"id": "named", "identity": "private-name"}
    gallery.end_of(
        ok(gallery.start_enrolling([("private-name.txt", b"?")], identity="private-name"))
    )
    with frozen(server):
        plain = running(gallery, ok(gallery.start_enrolling(crops(51), id="cancelled")))
        named = running(gallery, ok(gallery.start_enrolling(crops(52), **private)))
        rebuild = running(gallery, ok(gallery.call("POST", "/rebuild", json={"descriptor": other})))
        traces = [crops(51)[0][1], crops(52)[0][1], b"private-name"]
        assert all(on_disk(folder, trace) for trace in traces)
        for job in (plain, rebuild):
            assert ok(gallery.http.post(f"/v1/jobs/{job['id']}/cancel"))["state"] == "cancelled"
        ok(gallery.call("DELETE", "/identities/private-name"))
        refused(gallery.start_enrolling(crops(52), **private), 409, "tracklet_erased")
    gallery.adapt()  # it runs only once the rebuild's thread has given up
    gallery.search(crops(0))
    assert gallery.end_of(named)["state"] == "cancelled"
    assert (gallery.get(), gallery.ids()) == (before, ["kept"])
    eventually(lambda: not any(on_disk(folder, trace) for trace in traces))


def test_a_waiting_enrolment_follows_a_rename(server, gallery):
    gallery.enrol(crops(0), identity="old")
    with frozen(server):
        job = running(gallery, ok(gallery.start_enrolling(crops(1), identity="old")))
        ok(gallery.call("PATCH", "/identities/old", json={"name": "new"}))
    gallery.result_of(job)
    assert gallery.get("/identities")["items"] == [{"name": "new", "tracklets": 2}]


def test_jobs_outlast_a_kill_and_a_shutdown_which_answers_its_requests_first(own_server):
    server = own_server.start().wait_ready()
    with connect(server) as http:
        gallery = Gallery(http)
        with frozen(server):
            killed = running(gallery, ok(gallery.start_enrolling(crops(0), id="killed")))
            server.kill()
        (left := server.log.parent / "data/uploads/of-no-job").mkdir()
        (left / "footage").write_text("a crash left this")
        server.start().wait_ready()
        assert gallery.result_of(killed) == {"tracklets": [{"id": "killed"}]}
        assert gallery.end_of(killed)["attempts"] == 2
        eventually(lambda: not left.exists())

        with ThreadPoolExecutor(1) as pool:
            with frozen(server):
                jobs = [ok(gallery.start_enrolling(crops(1, frames=30))) for _ in range(8)]
                asking = pool.submit(gallery.search, crops(0), k=1)
                eventually(lambda: waiting_probes(http) == 1)
                server.process.send_signal(signal.SIGTERM)
            assert list(asking.result()) == ["killed"]
        assert server.process.wait(60) == 0
        server.start().wait_ready()
        assert [gallery.end_of(job)["attempts"] for job in jobs] == [1] * 8
        assert (gallery.get()["tracklets"], len(gallery.audit(action="search"))) == (9, 1)
