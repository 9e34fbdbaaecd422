import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from resight.media.figures import walk
from tests.calls import Gallery, ok, refused
from tests.files import clip, crops, npz, saved, zipped


def test_the_answer_says_which_frames_were_chosen_and_why(gallery):
    labels = {"identity": "visitor <4>", "camera": "gate", "metadata": json.dumps({"door": [1]})}
    made = gallery.enrol(
        crops(0, frames=65), id="t", observed_at="2027-01-02T11:30:00+02:00", **labels
    )
    selection = made["selection"]
    assert (made["frames"], selection["method"]) == (65, "cycle")
    assert selection["step_frames"] == pytest.approx(13, abs=0.7)
    assert [len(cycle) for cycle in selection["cycles"]] == [2] * made["vectors"]
    assert selection["reason"]
    assert (made["observed_at"], made["metadata"]) == ("2027-01-02T09:30:00Z", {"door": [1]})
    assert gallery.get("/tracklets/t") == made


@pytest.mark.parametrize("descriptor", ["walking-cycle", "ffn-lomo"])
def test_people_are_found_from_another_camera_by_tracklet_and_by_still(http, descriptor):
    gallery = Gallery(http, descriptor=descriptor)
    for person in range(4):
        gallery.enrol(crops(person, 0, 12), id=f"p{person}")
    for person in range(4):
        assert next(iter(gallery.search(crops(person, 1, 12)))) == f"p{person}"
        assert next(iter(gallery.search(crops(person, 1)))) == f"p{person}"
    assert gallery.get()["tracklets"] == 4


def test_crops_a_zip_and_a_clip_are_the_same_tracklet(gallery):
    frames = crops(0, frames=65)
    gallery.enrol(frames, id="same")
    gallery.enrol(crops(1), id="other")
    from_zip = gallery.search([("walk.bin", zipped(sorted(frames)))])
    from_clip = gallery.search([("walk.jpg", clip(walk(0, frames=65)))])
    assert from_zip["same"] < 1e-3
    assert from_clip["same"] < 0.4 * from_clip["other"]


def test_stills_are_numbered_in_upload_order(gallery):
    stills = [crops(person)[0] for person in range(40)]  # more than one batch of the network
    made = ok(gallery.upload("/images", stills, id="s", camera="door"), 201)["tracklets"]
    assert [(one["id"], one["camera"]) for one in made] == [(f"s-{n}", "door") for n in range(40)]
    for person in (0, 33, 39):
        best, distance = next(iter(gallery.search(crops(person), camera="door").items()))
        assert (best, distance < 0.02) == (f"s-{person}", True)


def test_a_retry_returns_the_first_result_and_other_content_is_refused(gallery):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: gallery.enrol(crops(0), id="t", camera="a"), range(4)))
    assert answers == [gallery.enrol(crops(0), id="t", camera="a")] * 4
    assert gallery.get()["tracklets"] == 1
    refused(
        gallery.upload("/tracklets", crops(1), id="t", camera="a"), 409, "tracklet_exists", "'t'"
    )
    refused(gallery.upload("/tracklets", crops(0), id="t", camera="b"), 409, "tracklet_exists")
    ok(gallery.call("DELETE", "/tracklets/t"), 204)
    refused(gallery.upload("/tracklets", crops(0), id="t", camera="a"), 409, "tracklet_erased")
    refused(gallery.call("GET", "/tracklets/t"), 404, "tracklet_not_found")
    assert gallery.search(crops(0)) == {}


def test_chosen_frames_are_kept_unless_the_gallery_opts_out(http, gallery):
    chosen = gallery.enrol(crops(0, frames=12), id="t")["selection"]["cycles"][0]
    kept = gallery.call("GET", f"/tracklets/t/frames/{chosen[1]}")
    original = walk(0, frames=12)[chosen[1]]
    assert np.abs(np.asarray(Image.open(io.BytesIO(kept.content)), int) - original).mean() < 6
    unchosen = min(set(range(12)) - set(chosen))
    refused(gallery.call("GET", f"/tracklets/t/frames/{unchosen}"), 404, "frame_not_found")
    private = Gallery(http, keep_frames=False)
    private.enrol(crops(0), id="t")
    refused(private.call("GET", "/tracklets/t/frames/0"), 404, "frame_not_found")


def test_extending_adds_cycles_once_and_keeps_a_bounded_spread(gallery):
    gallery.enrol(crops(0), id="t")
    longer = ok(gallery.upload("/tracklets/t/frames", crops(1)))
    assert (longer["frames"], longer["selection"]["cycles"]) == (2, [[0], [1]])
    assert ok(gallery.upload("/tracklets/t/frames", crops(1))) == longer
    assert gallery.search(crops(1), distance="d_min")["t"] < 0.02
    for seed in range(1, 23):
        longer = ok(gallery.upload("/tracklets/t/frames", crops(0, seed=seed)))
    starts = [cycle[0] for cycle in longer["selection"]["cycles"]]
    assert (longer["vectors"], starts[0], starts[-1], max(np.diff(starts))) == (16, 0, 23, 2)
    kept = [n for n in range(24) if gallery.call("GET", f"/tracklets/t/frames/{n}").is_success]
    assert kept == starts
    refused(gallery.upload("/tracklets/none/frames", crops(0)), 404, "tracklet_not_found")


def test_a_2000_frame_tracklet_and_a_50_megapixel_photo_are_accepted(gallery):
    assert gallery.enrol(crops(0, frames=65)[:52] * 39, id="long")["frames"] == 2028
    gallery.enrol(crops(1), id="small")
    photo = Image.fromarray(walk(1, frames=1)[0]).resize((5_000, 10_000))
    found = gallery.search([("photo.jpg", saved(photo, "JPEG"))])
    assert found["small"] < 0.5 * found["long"]


def test_an_npz_enrols_ten_thousand_tracklets_and_may_be_sent_again(plane):
    count = 10_000
    content = npz(
        vectors=np.stack([np.arange(count), np.zeros(count)], 1),
        counts=np.ones(count, np.int32),
        ids=np.arange(count),
        identities=np.array([b"ann", b""] * (count // 2)),
        observed_at=np.array(["", "2027-01-02T09:30:00Z"] * (count // 2)),
    )
    first = ok(plane.upload("/vectors", [("part.npz", content)], camera="gate"), 201)
    assert ok(plane.upload("/vectors", [("part.npz", content)], camera="gate"), 201) == first
    assert plane.get()["tracklets"] == len(first["tracklets"]) == count
    assert plane.search(vectors=[[7000.25, 0]], k=2) == {"7000": 0.25, "7001": 0.75}
    even, odd = plane.get("/tracklets/7000"), plane.get("/tracklets/7001")
    assert (even["identity"], even["camera"], even["observed_at"]) == ("ann", "gate", None)
    assert (odd["identity"], odd["observed_at"]) == (None, "2027-01-02T09:30:00Z")


def test_vectors_are_stored_all_or_none(plane):
    ok(plane.add({"a": [[0, 0]]}))
    refused(plane.add({"b": [[1, 0]], "a": [[0, 0]]}), 409, "tracklet_exists", "'a'")
    assert plane.search(vectors=[[0, 0]]) == {"a": 0}


def test_vectors_of_different_makes_never_meet(gallery, plane):
    vector = [0.0] * gallery.get()["dimensions"]
    refused(gallery.add({"a": [vector]}), 422, "wrong_descriptor")
    refused(gallery.call("POST", "/search", json={"vectors": [vector]}), 422, "wrong_descriptor")
    refused(plane.upload("/tracklets", crops(0)), 422, "wrong_descriptor")
    refused(plane.upload("/search", crops(0)), 422, "wrong_descriptor")
