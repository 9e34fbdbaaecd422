"""A real server, behind a transport that fails as networks and proxies do."""

import secrets
import time
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from resight.client import (
    Client,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    ResightError,
    UnauthorizedError,
    UnavailableError,
    connection,
    jobs,
)
from tests.client.scenes import walker
from tests.files import saved

STILL = saved(walker(1)[0])


def lost(send):
    """The server does the work, and its answer never comes."""
    send().read()
    raise httpx.ReadError("reset")


def cut_short(send):
    def half():
        yield answer.read()[:1000]
        raise httpx.RemoteProtocolError("closed")

    answer = send()
    return httpx.Response(200, headers=answer.headers, content=half())


def refused(_):
    raise httpx.ConnectError("refused")


def busy(status, retry_after="0", code=None):
    body = {"json": {"code": code, "detail": "busy"}} if code else {"text": "<html>"}
    return lambda _: httpx.Response(status, headers={"Retry-After": retry_after}, **body)


class Flaky(httpx.HTTPTransport):
    def __init__(self):
        super().__init__()
        self.faults, self.pauses = [], []

    def handle_request(self, request):
        def send():
            return httpx.HTTPTransport.handle_request(self, request)

        return self.faults.pop(0)(send) if self.faults else send()


@pytest.fixture
def network(monkeypatch):
    flaky = Flaky()
    monkeypatch.setattr(
        connection, "time", SimpleNamespace(sleep=flaky.pauses.append, time=time.time)
    )
    return flaky


@pytest.fixture
def shaky(server, network):
    with Client(server.url, server.key, retries=3, transport=network) as client:
        yield client


def test_an_enrolment_whose_answer_is_lost_is_made_once(shaky, network, gallery, plane):
    name = gallery.name
    for call in (
        lambda: shaky.enrol_tracklet(name, STILL),
        lambda: shaky.enrol_images(name, [STILL, STILL]),
        lambda: shaky.extend_tracklet(name, gallery.get("/tracklets")["items"][0]["id"], STILL),
        lambda: shaky.enrol_vectors(plane.name, [[0, 1]]),
    ):
        network.faults += [lost, busy(502), lost]
        call()
    assert [one.frames for one in shaky.tracklets(name)] == [2, 1, 1]
    assert plane.get()["tracklets"] == 1


@pytest.mark.parametrize("footage", ["gate.mp4", "img1"])
def test_footage_is_streamed_again_and_makes_one_job(shaky, network, gallery, sequence, footage):
    network.faults += [lost]
    found = shaky.enrol_video(gallery.name, sequence / footage, sequence / "tracks.txt")
    assert (len(found.tracklets), len(list(shaky.jobs(gallery=gallery.name)))) == (2, 1)
    best = shaky.search(gallery.name, walker(2), colour_order="RGB").matches[0]
    assert best.metadata["footage"]["track"] == 2


def test_an_export_is_whole_or_absent(shaky, network, plane, tmp_path):
    plane.add({"a": [[0, 1]]})
    (file := tmp_path / "export.zip").write_bytes(b"earlier")
    network.faults += [cut_short] * 4
    with pytest.raises(UnavailableError):
        shaky.export_gallery(plane.name, file)
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], b"earlier")
    network.faults += [cut_short]
    shaky.export_gallery(plane.name, file)
    network.faults += [busy(429)]
    assert shaky.import_gallery(f"{plane.name}-copy", file).tracklets == 1


def test_retry_after_is_honoured_and_the_attempts_are_bounded(shaky, network, plane):
    network.faults += [
        busy(429, "7"),
        busy(503, formatdate(time.time() + 30, usegmt=True)),
        busy(504, "?"),
    ]
    shaky.gallery(plane.name)
    assert network.pauses == [7, pytest.approx(30, abs=5), pytest.approx(0.75, abs=0.25)]
    network.faults += [busy(503, code="overloaded")] * 5
    with pytest.raises(UnavailableError, match="busy"):
        shaky.gallery(plane.name)
    assert len(network.faults) == 1


@pytest.mark.parametrize("fault", [busy(503, "3600"), busy(500), busy(200), busy(404), refused])
def test_what_will_not_pass_soon_is_not_waited_for(shaky, network, plane, fault):
    network.faults += [fault]
    with pytest.raises(ResightError, match=r"not as Resight does|start `resight serve`"):
        shaky.gallery(plane.name)
    assert network.pauses == []


def test_what_is_not_safe_to_repeat_is_repeated_only_if_it_did_nothing(shaky, network, gallery):
    name = secrets.token_hex(4)
    gallery.enrol([("a.png", STILL)], identity="a")
    for call in (
        lambda: shaky.create_key(name, ["search"]),
        lambda: shaky.create_gallery(name, descriptor="external", dimensions=2),
        lambda: shaky.erase_gallery(name),
        lambda: shaky.rename_identity(gallery.name, "a", "b"),
        lambda: shaky.merge_identities(gallery.name, ["b"], into="c"),
        lambda: shaky.start_adapt(gallery.name),
        lambda: shaky.start_rollback(gallery.name),
    ):
        for doubt in (lost, busy(504), busy(503, code="storage_failed")):
            network.faults += [doubt]
            with pytest.raises(UnavailableError):
                call()
    assert network.pauses == []
    network.faults += [busy(429), refused, busy(503, code="overloaded")]
    shaky.create_key(name, ["search"])
    assert [key.name for key in shaky.api_keys()].count(name) == 2


def test_a_404_is_success_only_after_an_erasure_that_may_have_got_through(shaky, network, plane):
    plane.add({"a": [[0, 1]], "b": [[1, 0]]}, identities=[None, "visitor-4"])
    for erase, name in ((shaky.erase_tracklet, "a"), (shaky.erase_identity, "visitor-4")):
        network.faults += [lost]
        erase(plane.name, name)
        for fault, gallery in ((busy(429), plane.name), (lost, "absent")):
            network.faults += [fault]
            with pytest.raises(NotFoundError):
                erase(gallery, name)
    assert plane.get()["tracklets"] == 0


def test_errors_come_as_their_kind(client, server, plane):
    client.enrol_vectors(plane.name, [[0, 1]], ids=["a"])
    with pytest.raises(ConflictError) as clash:
        client.enrol_vectors(plane.name, [[0, 2]], ids=["a"])
    assert (clash.value.status, clash.value.code) == (409, "tracklet_exists")
    searcher = client.create_key("desk", ["search"]).key
    for key, kind in ((searcher, ForbiddenError), ("wrong", UnauthorizedError)):
        with Client(server.url, key) as other, pytest.raises(kind):
            other.erase_gallery(plane.name)
    for url, key, cause in (("localhost:8000", "k", "address"), (server.url, "a\nb", "one line")):
        with pytest.raises(ResightError, match=cause):
            Client(url, key)


def test_a_failed_job_raises_its_error(client, gallery, sequence):
    with pytest.raises(ResightError, match=r"tracks\.txt: not a video") as failure:
        client.enrol_video(gallery.name, sequence / "tracks.txt", sequence / "tracks.txt")
    assert failure.value.code == "not_footage"


def test_a_wait_outlasts_an_outage_and_ends_at_a_timeout_or_a_cancellation(
    shaky, network, gallery, monkeypatch
):
    job = shaky.start_adapt(gallery.name)
    with pytest.raises(UnavailableError, match=f"{job.id} was still queued after 0 s"):
        shaky.wait(job, timeout=0)
    network.faults += [refused] * 10
    assert shaky.wait(job).state == "succeeded"
    cancelled = job.model_dump(mode="json") | {"state": "cancelled"}
    network.faults += [lambda _: httpx.Response(200, json=cancelled)]
    with pytest.raises(ConflictError, match="was cancelled"):
        shaky.wait(job)
    monkeypatch.setattr(jobs, "OUTAGE_SECONDS", 0)
    network.faults += [refused] * 4
    with pytest.raises(UnavailableError, match=f"job {job.id}: no answer"):
        shaky.wait(job)
