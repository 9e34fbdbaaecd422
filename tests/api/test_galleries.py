import pytest

from tests.calls import Gallery, ok, refused


def test_a_gallery_is_made_changed_and_erased(http, plane):
    ok(plane.add({"a": [[0, 0]]}))
    assert (
        plane.get().items() >= {"tracklets": 1, "dimensions": 2, "false_match_rate": 0.05}.items()
    )
    refused(
        http.post("/v1/galleries", json={"name": plane.name}), 409, "gallery_exists", plane.name
    )
    assert ok(plane.call("PATCH", json={"false_match_rate": 0.01}))["false_match_rate"] == 0.01
    assert ok(plane.call("PATCH", json={}))["false_match_rate"] == 0.01
    ok(plane.call("DELETE"), 204)
    refused(plane.call("GET"), 404, "gallery_not_found", plane.name)


def test_a_gallery_that_takes_an_erased_ones_name_starts_empty(http, plane):
    ok(plane.add({"a": [[0, 0]]}))
    ok(plane.call("DELETE"))
    ok(
        http.post(
            "/v1/galleries", json={"name": plane.name, "descriptor": "external", "dimensions": 3}
        )
    )
    assert plane.search(vectors=[[0, 0, 0]]) == {}
    ok(plane.add({"a": [[0, 0, 2]]}))
    assert plane.search(vectors=[[0, 0, 0]]) == {"a": 2}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"name": "../up"}, "name: '../up'"),
        ({"name": "x", "colour": "red"}, "colour: there is no such field"),
        ({"name": "x", "descriptor": "external"}, "dimensions"),
        ({"name": "x", "dimensions": 4}, "dimensions"),
        ({"name": "x", "descriptor": "face"}, "descriptor"),
        ({"name": "x", "false_match_rate": 5}, "false_match_rate"),
    ],
)
def test_bad_fields_are_named(http, fields, named):
    refused(http.post("/v1/galleries", json=fields), 422, "invalid_field", named)


def test_pages_cover_every_gallery_once(http):
    made = {Gallery(http, descriptor="external", dimensions=1).name for _ in range(5)}
    names, cursor = [], ""
    while cursor is not None:
        page = ok(http.get("/v1/galleries", params={"limit": 2, "cursor": cursor}))
        names += [gallery["name"] for gallery in page["items"]]
        cursor = page["next_cursor"]
    assert names == sorted(set(names))
    assert made <= set(names)
    refused(http.get("/v1/galleries?cursor=*"), 422, "bad_cursor")


def test_the_frameworks_own_errors_are_problems_too(http, plane):
    refused(http.get("/v1/nothing"), 404, "not_found", "/v1/nothing")
    refused(http.put("/v1/galleries"), 405, "method_not_allowed")
    refused(http.get("/v1/galleries?limit=0"), 422, "invalid_field", "limit")
    refused(http.get("/v1/galleries?colour=red"), 422, "invalid_field", "colour")
    refused(
        plane.call("POST", "/search?k=3", json={"vectors": [[0, 0]]}), 422, "invalid_field", "k"
    )
    refused(http.post("/v1/galleries", content=b"{'name'"), 422, "invalid_field", "JSON")
    refused(http.get("/v1/jobs/none"), 404, "job_not_found")
    refused(plane.call("DELETE", "/tracklets/"), 404, "not_found")


def test_json_from_a_windows_editor_or_plain_curl_is_read(plane):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    answer = plane.call(
        "PATCH", content=b'\xef\xbb\xbf{"false_match_rate": 0.2}\r\n', headers=headers
    )
    assert ok(answer)["false_match_rate"] == 0.2
