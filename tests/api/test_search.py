from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.calls import ok, refused
from tests.files import crops

ORIGIN = [[0, 0]]


@pytest.fixture
def filled(plane):
    """From the origin, by d_avg: a 1, b 2, c 3, d 4 and e (0.5 + (0.5 + 19.5) / 2) / 2."""
    sets = {"a": [[1, 0]], "b": [[0, 2]], "c": [[3, 0]], "d": [[0, 4]], "e": [[0.5, 0], [19.5, 0]]}
    ok(
        plane.add(
            sets,
            identities=["ann", "ann", None, None, "bo"],
            cameras=["gate", "hall", "gate", None, "roof"],
            observed_at=[
                "2027-01-01T00:00:00Z",
                "2027-01-02T00:00:00Z",
                None,
                "2027-01-03T00:00:00Z",
                None,
            ],
        )
    )
    return plane


def test_the_answer_has_the_contracts_shape(filled):
    match = {"tracklet_id": "a", "identity": "ann", "camera": "gate", "metadata": {}}
    match |= {"observed_at": "2027-01-01T00:00:00Z", "distance": 1, "probability": None}
    answer = ok(filled.call("POST", "/search", json={"vectors": ORIGIN, "k": 1}))
    assert answer == {"decision": None, "generation": 1, "matches": [match]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5.25}),
        ({"k": 2, "exact": True, "camera": "new"}, {"a": 1, "b": 2}),
        ({"k": 2, "distance": "d_min"}, {"e": 0.5, "a": 1}),
        ({"k": 1, "cameras": ["roof", "unknown"]}, {"e": 5.25}),
        ({"cameras": ["unknown"]}, {}),
        ({"k": 2, "exclude_cameras": ["gate"]}, {"b": 2, "d": 4}),
        ({"cameras": ["gate", "hall"], "exclude_cameras": ["gate"]}, {"b": 2}),
        ({"after": "2027-01-02T01:00:00+01:00"}, {"b": 2, "d": 4}),
        ({"before": "2027-01-02T00:00:00Z"}, {"a": 1}),
        ({"k": 4, "group_by": "identity"}, {"a": 1, "c": 3, "d": 4, "e": 5.25}),
        ({"k": 1, "group_by": "identity", "cameras": ["hall"]}, {"b": 2}),
    ],
)
def test_options(filled, options, expected):
    assert list(filled.search(vectors=ORIGIN, **options).items()) == list(expected.items())


def test_options_are_form_fields_too(gallery):
    for camera in "abc":
        gallery.enrol(crops(0), id=camera, camera=camera, identity="ann")
    assert list(gallery.search(crops(0), cameras=["b", "c"], exact="true", after="")) == ["b", "c"]
    assert list(gallery.search(crops(0), exclude_cameras="a", group_by="identity")) == ["b"]
    refused(gallery.upload("/search", crops(0), k=1001), 422, "invalid_field", "k")


def test_a_stored_probe_is_left_out_of_its_own_matches(filled):
    assert filled.search(tracklet_id="a", k=1) == {"c": 2}
    refused(filled.call("POST", "/search", json={"tracklet_id": "z"}), 404, "tracklet_not_found")


def test_the_next_search_sees_a_relabelling(filled):
    changed = ok(filled.call("PATCH", "/tracklets/a", json={"camera": "roof", "identity": None}))
    assert (changed["camera"], changed["identity"], changed["observed_at"]) == (
        "roof",
        None,
        "2027-01-01T00:00:00Z",
    )
    assert list(filled.search(vectors=ORIGIN, cameras=["roof"])) == ["a", "e"]
    assert list(filled.search(vectors=ORIGIN, group_by="identity", k=2)) == ["a", "b"]


def test_tracklets_are_listed_by_page_and_label(filled):
    first = filled.get("/tracklets", limit=3)
    ok(filled.call("DELETE", "/tracklets/c"))
    second = filled.get("/tracklets", limit=3, cursor=first["next_cursor"])
    assert [one["id"] for one in first["items"] + second["items"]] == list("abcde")
    assert second["next_cursor"] is None
    assert [
        one["id"] for one in filled.get("/tracklets", identity="ann", camera="hall")["items"]
    ] == ["b"]


@pytest.mark.parametrize("name", ["cy", "a/../b?c#d %2F", "<script>'; DROP TABLE", "merge", "入口"])
def test_identities_are_renamed_merged_and_erased_whatever_their_names(filled, name):
    path = "/identities/" + quote(name, safe="")
    refused(filled.call("PATCH", "/identities/ann", json={"name": "bo"}), 409, "identity_exists")
    ok(filled.call("PATCH", "/identities/ann", json={"name": name}))
    assert filled.get(path) == {"name": name, "tracklets": 2}
    assert {one["name"] for one in filled.get("/identities")["items"]} == {name, "bo"}
    merging = {"identities": ["bo", "nobody"], "into": name}
    refused(
        filled.call("POST", "/identities/merge", json=merging), 404, "identity_not_found", "nobody"
    )
    merging["identities"].pop()
    assert ok(filled.call("POST", "/identities/merge", json=merging))["tracklets"] == 3
    assert list(filled.search(vectors=ORIGIN, group_by="identity")) == ["a", "c", "d"]
    ok(filled.call("DELETE", path), 204)
    assert (list(filled.search(vectors=ORIGIN)), filled.get()["tracklets"]) == (["c", "d"], 2)
    refused(filled.call("GET", path), 404, "identity_not_found")
    refused(filled.add({"a": [[1, 0]]}), 409, "tracklet_erased")


def test_each_client_sees_its_own_writes_while_others_write(filled):
    def work(client):
        for n in range(15):
            name, place = f"{client}-{n}", [[100 * (client + 1), n]]
            ok(filled.add({name: place}))
            ok(filled.call("PATCH", "/tracklets/a", json={"camera": name}))
            assert filled.search(vectors=place, k=1) == {name: 0}
            assert filled.search(vectors=ORIGIN, k=2) == {"a": 1, "b": 2}
            ok(filled.call("DELETE", f"/tracklets/{name}"))
            found = filled.search(vectors=place, k=5)
            assert (name in found, len(found)) == (False, 5)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert filled.get()["tracklets"] == 5


def test_reranking_prefers_the_probes_own_cluster_and_keeps_true_distances(plane):
    own = {f"own{n}": [[-0.5 - n / 40, 0]] for n in range(21)}
    crowd = {f"crowd{n}": [[0.45 + (n > 0) * 0.05 + n / 4000, 0]] for n in range(60)}
    own |= {f"near{n}": [[-0.4 + n / 20, 0]] for n in range(7)}
    ok(plane.add(own | crowd, identities=[name[:3] for name in own | crowd]))
    plain, again = (plane.search(vectors=ORIGIN, k=100, rerank=flag) for flag in (False, True))
    assert plain == again
    assert list(plain).index("crowd0") < list(plain).index("own0")
    assert list(again).index("crowd0") > list(again).index("own0")
    grouped = plane.search(vectors=ORIGIN, rerank=True, group_by="identity", k=2)
    assert [name[:3] for name in grouped] == ["nea", "own"]
