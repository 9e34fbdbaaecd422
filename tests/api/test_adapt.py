import numpy as np
import pytest

from resight.media.figures import walk
from tests.calls import Gallery, ok
from tests.files import crops, saved

PEOPLE = 45


def seen(person, camera):
    """The second camera is strange enough that the shipped projection does badly with it."""
    crop = walk(person, camera, frames=1, seed=camera)[0]
    return [
        ("still.png", saved(np.ascontiguousarray(crop[..., ::-1] // 2 + 100) if camera else crop))
    ]


def site(http, people, cameras=("a", "b"), **options):
    gallery = Gallery(http, **options)
    for person in people:
        for number, camera in enumerate(cameras):
            gallery.enrol(
                seen(person, number), id=f"{person}-{number}", identity=f"p{person}", camera=camera
            )
    return gallery


def mean_rank(gallery, people):
    ranked = (list(gallery.search(tracklet_id=f"{n}-0", cameras=["b"], k=1000)) for n in people)
    return np.mean([ids.index(f"{n}-1") for n, ids in zip(people, ranked, strict=True)])


@pytest.mark.parametrize("descriptor", ["walking-cycle", "ffn-lomo"])
def test_adapting_helps_people_it_never_saw_and_outlasts_those_it_did(http, descriptor):
    gallery, strangers = site(http, range(PEOPLE), descriptor=descriptor), range(100, 115)
    for person in strangers:
        for number, camera in enumerate("ab"):
            gallery.enrol(seen(person, number), id=f"{person}-{number}", camera=camera)
    before, old = mean_rank(gallery, strangers), gallery.get()

    job = gallery.start_adapting()
    gallery.enrol(crops(200), id="meanwhile")
    ok(gallery.call("DELETE", "/tracklets/0-0"))
    result = gallery.result_of(job)
    assert (result["applied"], result["learned_from"]) == (True, "labels")
    assert result["reliability"].keys() == {"tail_factor", "roc_exponent"}
    assert result["after"]["mAP"] > result["before"]["mAP"]
    assert gallery.get()["generation"] >= result["generation"] > old["generation"]
    assert gallery.get()["projection"] != old["projection"]
    found = gallery.search(crops(200), k=1000)
    assert found["meanwhile"] < 0.02
    assert (len(found), "0-0" in found) == (2 * PEOPLE + 30, False)
    assert mean_rank(gallery, strangers) < before

    distances = gallery.search(tracklet_id="100-0", k=1000)
    for person in range(PEOPLE - 20):
        ok(gallery.call("DELETE", f"/identities/p{person}"))
    again = gallery.adapt()
    assert (again["applied"], "new since the last" in again["reason"]) == (False, True)
    assert gallery.search(tracklet_id="100-0", k=1000).items() < distances.items()


def test_without_labels_it_learns_from_pairs_across_cameras(gallery):
    for camera in range(2):
        stills = [crops(person, camera, seed=camera)[0] for person in range(PEOPLE)]
        ok(gallery.upload("/images", stills, id=f"c{camera}", camera=f"c{camera}"))
    old, result = gallery.get(), gallery.adapt()
    assert (result["applied"], result["learned_from"]) == (True, "model-labelled pairs")
    assert result["after"]["mAP"] >= result["before"]["mAP"]
    assert gallery.get()["projection"] != old["projection"]
    assert gallery.get("/identities")["items"] == []
    assert list(gallery.search(tracklet_id="c0-7", cameras=["c1"], k=1)) == ["c1-7"]
    assert "as they were" in gallery.adapt()["reason"]


def test_each_metric_can_be_asked_for_even_with_one_camera(http):
    gallery = site(http, range(PEOPLE), cameras=("a", "a"))
    best = gallery.adapt(metric="kissme-paper")
    assert "as they were" in gallery.adapt(metric="kissme-paper")["reason"]
    for metric in ("xqda", "lfda"):
        result = gallery.adapt(metric=metric)
        assert (result["metric"], result["held_out_people"]) == (metric, PEOPLE)
        assert result["before"] == best["after"]
        assert np.isfinite(list(gallery.search(tracklet_id="0-0").values())).all()
        best = result if result["applied"] else best
    assert gallery.get()["projection"] != Gallery(http).get()["projection"]
    assert gallery.call("POST", "/adapt", json={"metric": "mirror-kmfa"}).status_code == 422


def test_what_cannot_be_learned_from_is_skipped_with_the_reason(http, gallery, plane):
    assert "has 0" in gallery.adapt()["reason"]
    assert "compared as given" in plane.adapt()["reason"]
    few = site(http, range(3))
    assert few.adapt().items() >= {"applied": False}.items()
    for n in range(40):
        gallery.enrol(crops(0), identity=f"p{n // 2}", camera=f"c{n % 2}")
    assert not gallery.adapt()["applied"]
    assert (
        gallery.get()["projection"] == few.get()["projection"] == Gallery(http).get()["projection"]
    )
