import io
import sqlite3
import zipfile

import pytest

from tests.calls import Gallery, connect, ok, refused
from tests.files import crops, zipped


def exported(gallery):
    answer = gallery.call("GET", "/export")
    assert answer.headers["content-type"] == "application/zip", answer.text
    return [("export.zip", answer.content)]


def test_a_gallery_moves_from_sqlite_whole(embedded, http):
    with connect(embedded) as origin:
        old = Gallery(origin, false_match_rate=0.02)
        stills = [crops(person)[0] for person in range(16)]  # enough for a camera's offset
        ok(old.upload("/images", stills, id="s", camera="gate"))
        old.enrol(crops(20, frames=40), id="walk", identity="visitor-4", metadata='{"a": [1]}')
        ok(old.call("DELETE", "/tracklets/s-3"))
        new, archive = Gallery(http, f"{old.name}-moved"), exported(old)
        assert ok(new.upload("/import", archive), 201) == old.get() | {"name": new.name}
        for path in ("/tracklets/walk", "/tracklets/walk/flow", "/identities"):
            assert new.get(path) == old.get(path)
        frames = (one.call("GET", "/tracklets/s-1/frames/0").content for one in (old, new))
        assert len(set(frames)) == 1
        probe = {"files": crops(2, camera=1), "camera": "gate", "k": 20}
        assert new.search(**probe) == pytest.approx(old.search(**probe), abs=1e-4)
        assert [one["details"] for one in old.audit(action="export")] == [{"count": 16}]
    refused(new.upload("/tracklets", crops(3), id="s-3"), 409, "tracklet_erased")
    new.enrol(crops(30), id="after")
    assert (len(new.ids()), new.ids()[-1]) == (17, "after")


def test_an_import_brings_back_nothing_that_was_erased_since(http, plane):
    ok(plane.add({"kept": [[3, 4]], "gone": [[0, 1]]}))
    archive = exported(plane)
    ok(plane.add({"newer": [[1, 1]]}))
    for name in ("gone", "newer"):
        ok(plane.call("DELETE", f"/tracklets/{name}"))
    copy = Gallery(http, f"{plane.name}-copy")
    assert ok(copy.upload("/import", archive), 201)["tracklets"] == 1
    refused(copy.add({"newer": [[1, 1]]}), 409, "tracklet_erased")
    ok(copy.add({"next": [[0, 2]]}))
    assert copy.search(vectors=[[0, 0]]) == {"next": 2, "kept": 5}
    refused(copy.upload("/import", archive), 409, "gallery_exists")
    ok(copy.call("DELETE", "/tracklets/kept"))
    for one in (plane, copy):
        ok(one.call("DELETE"))
    assert ok(plane.upload("/import", archive), 201)["tracklets"] == 0


def test_a_damaged_archive_is_refused_and_makes_no_gallery(http, plane, tmp_path):
    ok(plane.add({"a": [[3, 4]]}))
    ((_, content),), copy = exported(plane), Gallery(http, f"{plane.name}-copy")

    def altered(statement):
        path = zipfile.ZipFile(io.BytesIO(content)).extract("resight.db", tmp_path)
        with (raw := sqlite3.connect(path)):
            raw.execute(statement)
        raw.close()
        return zipped([("resight.db", (tmp_path / "resight.db").read_bytes())])

    for bad, status, code in (
        (content[:-100], 422, "bad_archive"),
        ((packed := altered("SELECT 1"))[:40] + b"\xff" * 9 + packed[49:], 422, "bad_archive"),
        (zipped(crops(0)), 422, "bad_archive"),
        (zipped([("resight.db", b"text" * 500)]), 409, "bad_database"),
        (altered("UPDATE embeddings SET content = x'00'"), 422, "bad_archive"),
        (altered("UPDATE alembic_version SET version_num = '9999'"), 409, "newer_database"),
    ):
        refused(copy.upload("/import", [("old.zip", bad)]), status, code, "old.zip")
    refused(copy.call("GET"), 404, "gallery_not_found")
    refused(http.post("/v1/galleries/a b/import"), 422, "invalid_field", "name")
