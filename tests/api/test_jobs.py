import json

import pytest

from tests.calls import ok, refused
from tests.files import crops


def test_an_enrolment_can_be_a_job_and_gives_what_a_plain_one_would(gallery):
    labels = {"camera": "gate", "observed_at": "2027-01-02T10:30:00+01:00"}
    labels["metadata"] = json.dumps({"big": 10**30})
    plain = gallery.enrol(crops(0, frames=6), **labels)
    answer = gallery.start_enrolling(crops(0, frames=6), id="later", **labels)
    job = ok(answer, 202)
    assert answer.headers["location"] == f"/v1/jobs/{job['id']}"
    assert answer.headers["preference-applied"] == "respond-async"
    assert gallery.result_of(job) == {"tracklets": [{"id": "later"}]}
    differing = {
        name for name, value in gallery.get("/tracklets/later").items() if value != plain[name]
    }
    assert differing == {"id", "enrolled_at"}
    assert gallery.search(tracklet_id="later") == {plain["id"]: pytest.approx(0, abs=1e-3)}

    assert ok(gallery.start_enrolling(crops(0, frames=6), id="later", **labels))["id"] == job["id"]
    refused(gallery.start_enrolling(crops(1), id="later"), 409, "tracklet_exists")
    refused(gallery.http.post(f"/v1/jobs/{job['id']}/cancel"), 409, "job_finished")
    ok(gallery.call("DELETE", "/tracklets/later"))
    again = gallery.start_enrolling(crops(0, frames=6), id="later", **labels)
    refused(again, 409, "tracklet_erased")


def test_a_bad_file_fails_its_own_job_at_once_and_jobs_are_listed(gallery):
    bad = ok(gallery.start_enrolling([("notes.txt", b"text")]), 202)
    good = ok(gallery.start_enrolling(crops(0) + crops(1), "/images", id="s"), 202)
    assert gallery.result_of(good) == {"tracklets": [{"id": "s-0"}, {"id": "s-1"}]}
    bad = gallery.end_of(bad)
    assert (bad["state"], bad["attempts"], bad["error"]["code"]) == ("failed", 1, "not_an_image")

    def listed(**query):
        return ok(gallery.http.get("/v1/jobs", params={"gallery": gallery.name, **query}))

    first = listed(limit=1)
    rest = listed(cursor=first["next_cursor"])
    assert [job["id"] for job in first["items"] + rest["items"]] == [good["id"], bad["id"]]
    assert listed(state="failed")["items"] == [bad]
