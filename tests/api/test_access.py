import re

import httpx
import pytest

from tests.calls import Gallery, connect, eventually, new_key, ok, refused
from tests.files import crops

G = "/v1/galleries/{name}"
EITHER = {
    "GET /v1/galleries",
    f"GET {G}",
    "GET /v1/models",
    "GET /v1/jobs",
    "GET /v1/jobs/{job_id}",
}
ALLOWED = {
    "metrics": {"GET /metrics", "GET /v1/keys/me"},
    "search": EITHER
    | {
        "GET /v1/keys/me",
        f"POST {G}/search",
        f"POST {G}/verify",
        f"GET {G}/tracklets",
        f"GET {G}/tracklets/{{tracklet_id}}",
        f"GET {G}/tracklets/{{tracklet_id}}/frames/{{number}}",
        f"GET {G}/tracklets/{{tracklet_id}}/flow",
        f"GET {G}/identities",
        f"GET {G}/identities/{{identity}}",
    },
    "enrol": EITHER
    | {
        "GET /v1/keys/me",
        f"POST {G}/tracklets",
        f"POST {G}/images",
        f"POST {G}/vectors",
        f"POST {G}/videos",
        f"POST {G}/tracklets/{{tracklet_id}}/frames",
        f"PATCH {G}/tracklets/{{tracklet_id}}",
        f"PATCH {G}/identities/{{identity}}",
        f"POST {G}/identities/merge",
        "POST /v1/jobs/{job_id}/cancel",
    },
}


@pytest.fixture(scope="module")
def routes(http):
    paths = ok(http.get("/openapi.json"))["paths"]
    found = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert len(found) > 35
    return found - {"GET /healthz", "GET /readyz"}


def call(client, route, **request):
    method, path = route.split()
    return client.request(method, re.sub(r"\{\w+\}", "1", path), content=b"{", **request)


def test_every_route_needs_a_valid_key(server, http, routes):
    revoked = new_key(http, "admin")
    with connect(server, revoked["key"]) as holder:
        ok(holder.get("/v1/galleries"))
    ok(http.delete(f"/v1/keys/{revoked['id']}"), 204)
    wrong = ["Bearer wrong", "Basic a2V5", b"Bearer \xe9", f"Bearer {revoked['key']}"]
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for headers in [{}, *({"Authorization": header} for header in wrong)]:
            for route in routes:
                refused(answer := call(stranger, route, headers=headers), 401, "unauthorized")
                assert answer.headers["www-authenticate"] == "Bearer"
        ok(stranger.get("/healthz"))
        ok(stranger.get("/readyz"))


@pytest.mark.parametrize("role", ALLOWED)
def test_a_role_reaches_its_own_routes_and_no_other(server, http, routes, role):
    with connect(server, new_key(http, role)["key"]) as holder:
        statuses = {route: call(holder, route).status_code for route in routes}
    assert {route for route in routes if statuses[route] != 403} == ALLOWED[role]
    assert set(statuses.values()) <= {200, 403, 404, 422}


def test_a_scoped_admin_learns_nothing_of_other_galleries(server, http, routes, gallery, plane):
    elsewhere = gallery.start_adapting()
    with connect(server, new_key(http, "admin", galleries=[plane.name, "later"])["key"]) as holder:
        closed = {route for route in routes if call(holder, route).status_code == 403}
        site = {"GET /metrics", "GET /v1/keys", "POST /v1/keys", "DELETE /v1/keys/{key_id}"}
        assert closed == site | {route for route in routes if "{name}" in route}
        assert [one["name"] for one in ok(holder.get("/v1/galleries"))["items"]] == [plane.name]
        refused(holder.post("/v1/galleries", json={"name": "other"}), 403, "forbidden")
        refused(holder.post(f"{plane.path}/import"), 403, "forbidden", "every gallery")
        refused(holder.get(f"/v1/jobs/{elsewhere['id']}"), 404, "job_not_found")
        refused(holder.post(f"/v1/jobs/{elsewhere['id']}/cancel"), 404, "job_not_found")
        assert ok(holder.get("/v1/jobs"))["items"] == []
        for path in ("/v1/jobs", "/v1/audit"):
            refused(holder.get(path, params={"gallery": gallery.name}), 403, "forbidden")
        ok(holder.patch(plane.path, json={"retention_days": 9}))
        assert {one["gallery"] for one in ok(holder.get("/v1/audit"))["items"]} == {plane.name}


def test_a_key_sees_only_the_jobs_that_it_started(server, http, gallery):
    theirs = gallery.start_adapting()
    with connect(server, new_key(http, "enrol")["key"]) as holder:
        own = ok(Gallery(holder, gallery.name).start_enrolling(crops(0)), 202)
        assert [job["id"] for job in ok(holder.get("/v1/jobs"))["items"]] == [own["id"]]
        refused(holder.post(f"/v1/jobs/{theirs['id']}/cancel"), 404, "job_not_found")


def test_a_key_is_shown_once_and_never_listed(server, http):
    made = new_key(http, "search", "enrol", galleries=["lobby"])
    secret, listed = made.pop("key"), ok(http.get("/v1/keys?limit=1000"))["items"]
    assert made in listed
    with connect(server, secret) as holder:
        assert ok(holder.get("/v1/keys/me")) == made
    refused(http.delete("/v1/keys/none"), 404, "key_not_found")
    refused(http.post("/v1/keys", json={"name": "x", "roles": []}), 422, "invalid_field", "roles")


def test_the_audit_log_says_who_did_what_and_names_no_one(server, http, gallery):
    for number, name in enumerate(("a", "a_", "b")):
        gallery.enrol(crops(number), id=name, identity=f"private-{name[0]}", camera="private-gate")
    key = new_key(http, "search")
    with connect(server, key["key"]) as holder:
        seen = Gallery(holder, gallery.name)
        asked = {"json": {"tracklet_id": "a", "k": 2}, "headers": {"X-Request-ID": "case-7"}}
        shown = [one["tracklet_id"] for one in ok(seen.call("POST", "/search", **asked))["matches"]]
        assert seen.call("GET", "/tracklets/b/frames/0").is_success
        refused(seen.call("DELETE", "/tracklets/b"), 403, "forbidden")
    eventually(lambda: len(gallery.audit(key_id=key["id"])) == 3)
    entries = {one["action"]: one for one in gallery.audit(key_id=key["id"])}
    assert {action: one["tracklets"] for action, one in entries.items()} == {
        "search": shown,
        "view": ["b"],
        "denied": [],
    }
    assert (entries["search"]["request_id"], entries["search"]["details"]["probe"]) == (
        "case-7",
        "a",
    )

    ok(gallery.call("PATCH", "/identities/private-b", json={"name": "private-c"}))
    ok(gallery.call("DELETE", "/identities/private-a"))
    assert [sorted(one["tracklets"]) for one in gallery.audit(action="erase")] == [["a", "a_"]]
    assert [one["action"] for one in gallery.audit(tracklet="a")] == ["erase"]
    ok(gallery.call("DELETE"))
    assert gallery.audit(limit=1)[0]["operation"] == "erase_gallery"
    assert "private" not in str(gallery.audit())
    assert gallery.audit(before="2020-01-01T00:00:00Z") == []


def test_retention_erases_what_has_outlasted_it_and_is_off_unless_set(http, plane):
    kept = Gallery(http, descriptor="external", dimensions=2)
    for one in (kept, plane):
        ok(one.add({"old": [[0, 1]]}))
    ok(kept.call("PATCH", json={"retention_days": 1}))
    assert plane.get()["retention_days"] is None
    ok(plane.call("PATCH", json={"retention_days": 1e-6}))
    eventually(lambda: plane.search(vectors=[[0, 0]]) == {})
    (entry,) = plane.audit(action="erase")
    assert (entry["key_name"], entry["tracklets"], kept.ids()) == ("retention", ["old"], ["old"])


def test_a_path_or_cursor_that_could_mislead_is_refused(http, plane):
    for path in ("/v1/galleries/a%00", f"{plane.path}/identities/%00", "/v1/jobs/%00"):
        refused(http.get(path), 422, "invalid_field", "null")
    ok(plane.add({"a": [[0, 1]]}))
    refused(http.delete(f"{plane.path}%2Ftracklets%2fa"), 422, "invalid_field", "slash")
    refused(plane.call("PATCH", "/tracklets/a", json={}), 422, "invalid_field", "at least one")
    refused(http.get("/v1/galleries?cursor=AA=="), 422, "bad_cursor")
    refused(http.get("/v1/audit?cursor=OTk5OTk5OTk5OTk5OTk5OTk5OTk5"), 422, "bad_cursor")
