"""The client against the server's own OpenAPI document."""

import re
import secrets
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import httpx
import numpy as np
import pytest

from resight.api import requests
from resight.client import Client, Identity, ResightError, results
from resight.client.enrolling import PictureEnrolment
from resight.client.galleries import GalleryOptions
from resight.client.searching import Pair, Search
from resight.client.tracklets import Labels
from resight.domain import limits
from tests.calls import eventually, ok
from tests.client.scenes import walker
from tests.files import saved

OF_JOBS = {"SkippedTrack", "EnrolledFootage", "Adaptation", "Switch"}
"""The document leaves a job's result open."""


@pytest.fixture(scope="module")
def document(http):
    return ok(http.get("/openapi.json"))


def shape(schema):
    """A schema's types, without its words and its lists of allowed values."""
    if "anyOf" in schema:
        return sorted(map(shape, schema["anyOf"]), key=str)
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    return schema["type"], schema.get("format"), "items" in schema and shape(schema["items"])


def test_results_have_the_documented_fields_and_types(document):
    kinds = [*results.Result.__subclasses__(), results.NewKey]
    for kind in (kind for kind in kinds if kind.__name__ not in OF_JOBS):
        own, documented = (
            {name: shape(field) for name, field in schema["properties"].items()}
            for schema in (
                kind.model_json_schema(),
                document["components"]["schemas"][kind.__name__],
            )
        )
        assert own == documented, kind


@pytest.mark.parametrize(
    ("options", "bodies"),
    [
        (PictureEnrolment, [requests.PictureEnrolment]),
        (Labels, [requests.Relabelling]),
        (GalleryOptions, [requests.GalleryChange]),
        (Search, [requests.PictureSearch, requests.JsonSearch]),
        (Pair, [requests.PicturePair, requests.JsonPair]),
    ],
)
def test_options_are_the_fields_that_the_server_takes(options, bodies):
    fields = {name for body in bodies for name in body.model_fields}
    assert options.__optional_keys__ - {"colour_order"} == fields


def test_a_field_from_a_later_server_is_kept():
    assert Identity.model_validate({"name": "a", "tracklets": 1, "seen": 2}).seen == 2


class Recorder(httpx.HTTPTransport):
    def __init__(self):
        super().__init__()
        self.calls = []

    def handle_request(self, request):
        self.calls.append((request.method.lower(), request.url.raw_path.decode().partition("?")[0]))
        return super().handle_request(request)


def use_tracklets(client, name):
    first, second = walker(1), saved(walker(2)[0])
    noon = datetime(2027, 1, 2, 13, tzinfo=timezone(timedelta(hours=1)))
    labels = {"identity": "a/b ?%", "observed_at": noon, "metadata": {"n": np.int64(2)}}
    made = client.enrol_tracklet(name, first[:1], colour_order="RGB", id="t.#1", **labels)
    assert (made.observed_at, made.metadata) == (noon.astimezone(UTC), {"n": 2})
    assert client.tracklet(name, "t.#1") == made
    assert client.extend_tracklet(name, made.id, first[1], colour_order="RGB").frames == 2
    assert client.frame(name, made.id, 0).startswith(b"\xff\xd8")
    assert client.flow(name, made.id).stretches == []
    (still,) = client.enrol_images(name, second, identity="c", camera="hall")
    assert client.search(name, second, cameras="hall").matches[0].tracklet_id == still.id
    assert client.verify(name, second, other_tracklet_id=still.id).distance < 1e-3
    assert client.verify(name, second, first[0], colour_order="RGB").distance > 0.1
    cleared = client.relabel_tracklet(name, still.id, camera=None)
    assert (cleared.identity, cleared.camera) == ("c", None)
    assert client.identity(name, "a/b ?%").tracklets == 1
    assert client.rename_identity(name, "a/b ?%", "d").name == "d"
    assert client.merge_identities(name, ["c"], into="d").tracklets == 2
    assert [one.name for one in client.identities(name)] == ["d"]
    client.erase_tracklet(name, made.id)
    assert [one.id for one in client.tracklets(name, identity="d")] == [still.id]
    client.erase_identity(name, "d")


def use_jobs(client, name, sequence):
    seen = []
    assert not client.adapt(name, progress=seen.append).applied
    assert (seen[0].finished, seen[-1].state) == (False, "succeeded")
    assert client.rebuild(name, descriptor="walking-cycle").descriptor == "walking-cycle"
    assert client.rollback(name).descriptor == "ffn-lomo"
    found = client.enrol_video(name, sequence / "gate.mp4", sequence / "tracks.txt", id="v")
    assert ([one.id for one in found.tracklets], found.skipped[0].track) == (["v-1", "v-2"], 3)
    for start, made in ((client.start_tracklet, "s"), (client.start_images, "i-0")):
        job = client.wait(start(name, saved(walker(1)[0]), id=made[0]).id)
        assert job.result["tracklets"] == [{"id": made}]
    assert next(client.jobs(gallery=name, state="succeeded")) == job
    with pytest.raises(ResightError, match="already done"):
        client.cancel_job(job.id)


def use_operations(client, name):
    assert (client.alive(), client.ready(), client.own_key().roles) == (True, True, ["admin"])
    assert "resight_" in client.metrics()
    assert sum(model.default for model in client.models()) == 1
    key = client.create_key("gate", ["search"], galleries=[name])
    assert key.key not in repr(key)
    client.revoke_key(key.id)
    assert {one.id: one for one in client.api_keys()}[key.id].revoked_at
    eventually(lambda: len(list(client.audit(gallery=name, action="erase"))) == 2)


def use_vectors(client, name, file):
    client.create_gallery(name, descriptor="external", dimensions=2, retention_days=3)
    assert client.change_gallery(name, profile="accurate").retention_days == 3
    assert client.change_gallery(name, retention_days=None).retention_days is None
    client.enrol_vectors(name, [[0, 1]], ids=["a"])
    client.export_gallery(name, file)
    client.erase_gallery(name)
    assert name not in [one.name for one in client.galleries()]
    assert client.import_gallery(name, file) == client.gallery(name)
    assert client.search(name, vectors=[[0, 4]]).matches[0].distance == 3


def test_every_operation_is_reached_and_works(server, document, gallery, sequence):
    with Client(server.url, server.key, transport=(recorder := Recorder())) as client:
        use_tracklets(client, gallery.name)
        use_jobs(client, gallery.name, sequence)
        use_operations(client, gallery.name)
        use_vectors(client, f"own-{secrets.token_hex(4)}", sequence / "export.zip")
    for template, operations in document["paths"].items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", template)
        used = {method for method, path in recorder.calls if re.fullmatch(pattern, path)}
        assert used >= operations.keys(), template


def test_lists_are_fetched_a_page_at_a_time_and_no_further(server, plane, monkeypatch):
    monkeypatch.setattr(limits, "PAGE", 2)
    with Client(server.url, server.key, transport=(recorder := Recorder())) as client:
        ids = client.enrol_vectors(plane.name, np.ones((5, 2)))
        listed = client.tracklets(plane.name)
        assert (next(listed).id, len(recorder.calls)) == (ids[0], 2)
        assert ([one.id for one in listed], len(recorder.calls)) == (ids[1:], 4)
        assert [one.id for one in client.tracklets(plane.name, limit=3)] == ids[:3]


def test_threads_share_one_client(client, plane):
    def enrol_and_find(number):
        client.enrol_vectors(plane.name, [[number, 0]], ids=[number])
        return client.search(plane.name, vectors=[[number, 0]], k=1).matches[0].tracklet_id

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(enrol_and_find, range(24))) == list(map(str, range(24)))


@pytest.mark.parametrize(
    ("hidden", "picture"),
    [("numpy", "'img1/7.png'"), ("", "__import__('numpy').zeros((16, 8, 3), 'uint8')")],
)
def test_it_needs_no_extra_and_finds_the_server_as_the_commands_do(
    server, gallery, plane, sequence, tmp_path_factory, monkeypatch, hidden, picture
):
    (data := tmp_path_factory.mktemp("data")).joinpath("api-key").write_text(server.key + "\n")
    monkeypatch.setenv("RESIGHT_DATA_DIR", str(data))
    monkeypatch.setenv("RESIGHT_URL", server.url)
    absent = f"{hidden} PIL torch faiss cv2 av fastapi sqlalchemy msgspec resight.api".split()
    code = f"""
import sys; sys.modules.update(dict.fromkeys({absent}))
from resight.client import Client
with Client() as client:
    client.enrol_tracklet({gallery.name!r}, {picture}, colour_order="BGR")
    client.enrol_vectors({plane.name!r}, [[1, 2]])
"""
    subprocess.run([sys.executable, "-c", code], cwd=sequence, check=True)
    assert gallery.get()["tracklets"] == plane.get()["tracklets"] == 1
