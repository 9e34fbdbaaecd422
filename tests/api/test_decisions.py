import pytest

from tests.calls import ok, refused
from tests.files import crops


def answer(gallery, files, **options):
    return ok(gallery.upload("/search", files, **options))


def test_known_people_are_matched_and_strangers_are_not(gallery):
    assert answer(gallery, crops(0)) == {"decision": "unknown", "generation": 1, "matches": []}
    ok(gallery.upload("/images", [crops(person)[0] for person in range(40)], id="p", camera="gate"))
    known = [answer(gallery, crops(person, seed=1), camera="gate", k=1) for person in range(10)]
    strangers = [answer(gallery, crops(person), camera="gate", k=1) for person in range(100, 120)]
    assert known[0]["generation"] > 1
    assert sum(one["decision"] == "match" for one in known) >= 8
    assert sum(one["decision"] == "match" for one in strangers) <= 3
    assert all(0 < one["matches"][0]["probability"] < 1 for one in known + strangers)

    stranger = crops(100 + [one["decision"] for one in strangers].index("unknown"))
    deep, shallow = (answer(gallery, stranger, k=k)["matches"][0] for k in (1000, 1))
    assert deep == shallow
    plain, again = (
        answer(gallery, crops(0, seed=1), k=40, rerank=flag)["matches"]
        for flag in ("false", "true")
    )
    assert sorted(plain, key=str) == sorted(again, key=str)
    ok(gallery.call("PATCH", json={"false_match_rate": 0.999999}))
    assert answer(gallery, stranger)["decision"] == "match"


def test_verify_takes_probes_that_are_stored_or_uploaded(gallery):
    for name, files in {"a": crops(0), "again": crops(0, seed=1), "b": crops(1)}.items():
        gallery.enrol(files, id=name)
    same, different = (
        ok(gallery.call("POST", "/verify", json={"tracklet_id": "a", "other_tracklet_id": other}))
        for other in ("again", "b")
    )
    assert (same["decision"], different["decision"]) == ("match", "unknown")
    assert same["probability"] > 0.5 > different["probability"]
    assert different["distance"] == gallery.search(tracklet_id="a")["b"]
    mixed = ok(gallery.upload("/verify", crops(0), other_tracklet_id="b"))
    uploaded = ok(
        gallery.call("POST", "/verify", files={"files": crops(0)[0], "other_files": crops(1)[0]})
    )
    assert mixed == pytest.approx(different, abs=1e-3)
    assert uploaded == pytest.approx(different, abs=1e-3)
    refused(gallery.upload("/verify", crops(0)), 422, "invalid_field", "other_files")
    refused(
        gallery.upload("/verify", crops(0), tracklet_id="a"), 422, "invalid_field", "just one of"
    )
    refused(gallery.upload("/verify", crops(0), other_tracklet_id="z"), 404, "tracklet_not_found")


def test_an_external_gallery_gives_a_distance_and_no_verdict(plane):
    found = ok(plane.call("POST", "/verify", json={"vectors": [[0, 0]], "other_vectors": [[3, 4]]}))
    assert found == {"distance": 5, "probability": None, "decision": None, "generation": 1}


def test_grouping_changes_neither_the_decision_nor_a_probability(gallery):
    for person in range(3):
        ok(gallery.upload("/images", crops(person, frames=65)[:40], identity=str(person)))
    every = answer(gallery, crops(0, seed=1), k=1000)
    grouped = answer(gallery, crops(0, seed=1), group_by="identity", k=3)
    assert (grouped["decision"], len(grouped["matches"])) == (every["decision"], 3)
    assert (
        grouped["matches"][:2] == [one for one in every["matches"] if one in grouped["matches"]][:2]
    )


def test_the_generation_moves_with_the_distances(gallery):
    ok(gallery.upload("/images", [crops(person)[0] for person in range(30)], id="p", camera="gate"))
    first = gallery.get()["generation"]
    ok(gallery.call("PATCH", "/tracklets/p-0", json={"identity": "ann", "camera": "gate"}))
    assert gallery.get()["generation"] == first
    ok(gallery.call("PATCH", "/tracklets/p-0", json={"camera": "hall"}))
    ok(gallery.upload("/tracklets/p-0/frames", crops(0, seed=1)))
    assert gallery.get()["generation"] == first + 2


def test_a_cycle_of_someone_else_spoils_neither_a_tracklet_nor_a_probe(gallery):
    clean = crops(0, frames=12)[:10] * 4
    switched = clean[:30] + crops(1, frames=12)[:10]
    assert gallery.enrol(switched, id="switched", fps=5)["vectors"] == 4
    gallery.enrol(clean, id="clean", fps=5)
    for probe in (clean, switched):
        assert max(gallery.search(probe, fps=5).values()) < 0.02
    assert gallery.search(crops(1), distance="d_min")["switched"] > 0.8
    ok(gallery.call("PATCH", json={"profile": "accurate"}))  # so that half gives two cycles
    gallery.enrol(clean[:20], id="followed", fps=5)
    ok(gallery.upload("/tracklets/followed/frames", crops(1, frames=12)[:10] * 4, fps=5))
    assert gallery.search(clean, fps=5, distance="d_min")["followed"] < 0.02
