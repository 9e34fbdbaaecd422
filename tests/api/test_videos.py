import csv
from collections import defaultdict

import av
import pytest

from tests.calls import Gallery, connect, new_key, ok, refused
from tests.files import clip, crops, saved, scene, zipped

PICTURES, TRACKS = scene()
FOOTAGE = clip(PICTURES, rate=10)
BOXES = [",".join(row.split(",")[2:6]) for row in TRACKS.decode().split() if row.startswith("12,")]


def test_footage_gives_one_timed_tracklet_for_each_track(server, gallery):
    tracks = TRACKS + b"3,9,5000,0,40,90,1,-1,-1,-1\n"
    fields = {"id": "v", "camera": "gate", "observed_at": "2027-01-02T09:30:00Z"}
    job = ok(gallery.send_video(FOOTAGE, tracks, **fields), 202)
    result = gallery.result_of(job)
    assert result["tracklets"] == [{"id": "v-1"}, {"id": "v-2"}, {"id": "v-3"}]
    assert [(one["track"], "outside" in one["reason"]) for one in result["skipped"]] == [(9, True)]
    last = gallery.get("/tracklets/v-3")
    assert (last["camera"], last["frames"]) == ("gate", 8)
    assert last["observed_at"] == "2027-01-02T09:30:00.400000Z"
    place = {"track": 3, "first_frame": 5, "last_frame": 12, "starts": 0.4, "ends": 1.1}
    assert last["metadata"] == {"footage": place}
    assert gallery.call("GET", f"/tracklets/v-3/frames/{last['selection']['cycles'][0][0]}").content
    for person in range(3):
        assert list(gallery.search(crops(person, frames=8), k=1)) == [f"v-{person + 1}"]

    assert ok(gallery.send_video(FOOTAGE, tracks, **fields), 202)["id"] == job["id"]
    refused(gallery.send_video(FOOTAGE, TRACKS, **fields), 409, "tracklet_exists")
    with connect(server, new_key(gallery.http, "enrol")["key"]) as http:
        other = Gallery(http, gallery.name)
        assert other.result_of(ok(other.send_video(FOOTAGE, tracks, **fields), 202)) == result
    ok(gallery.call("DELETE", "/tracklets/v-2"))
    refused(gallery.send_video(FOOTAGE, tracks, **fields), 409, "tracklet_erased")
    gallery.enrol(crops(0), id="w-2")
    ok(gallery.call("DELETE", "/tracklets/w-2"))
    rest = gallery.result_of(ok(gallery.send_video(FOOTAGE, TRACKS, id="w"), 202))
    assert [one["track"] for one in rest["skipped"]] == [2]
    assert sorted(gallery.ids()) == ["v-1", "v-3", "w-1", "w-3"]


def test_footage_that_turns_out_bad_enrols_nothing(gallery, plane):
    refused(
        gallery.send_video(FOOTAGE, b"1,-1,8,16,40,90,0.9\n"), 422, "no_track_ids", "tracks.txt"
    )
    refused(gallery.upload("/videos", [("gate.mp4", FOOTAGE)]), 422, "invalid_field", "tracks")
    refused(plane.send_video(FOOTAGE, TRACKS), 422, "wrong_descriptor")
    frames = [(f"{n}.png", saved(one)) for n, one in enumerate(PICTURES)]
    early = b"".join(TRACKS.splitlines(keepends=True)[:3]).replace(b",1,8,", b",7,8,")
    damaged = zipped([*frames[:-1], ("11.png", frames[-1][1][:200])])
    job = gallery.end_of(ok(gallery.send_video(damaged, TRACKS + early, id="v"), 202))
    assert (job["state"], "11.png" in job["error"]["detail"], gallery.ids()) == ("failed", True, [])
    mended = ok(gallery.send_video(zipped(frames), TRACKS + early, id="v"), 202)
    assert len(gallery.result_of(mended)["tracklets"]) == 4


def test_a_playlist_opens_nothing_else(gallery, tmp_path):
    (tmp_path / "other.mp4").write_bytes(FOOTAGE)
    concat = f"ffconcat version 1.0\nfile '{tmp_path}/other.mp4'\n"
    playlist = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\n{tmp_path}/other.mp4\n#EXT-X-ENDLIST\n"
    )
    job = gallery.end_of(ok(gallery.send_video(concat.encode(), TRACKS), 202))
    assert job["error"]["code"] == "not_footage"
    for text in (concat, playlist):
        refused(gallery.upload("/tracklets", [("clip.mp4", text.encode())]), 422, "not_an_image")


def test_a_box_is_the_same_as_its_crop(gallery):
    picture = [("frame.png", saved(PICTURES[-1]))]
    made = ok(gallery.upload("/images", picture, id="box", box=BOXES), 201)["tracklets"]
    assert [one["id"] for one in made] == ["box-0", "box-1", "box-2"]
    for found in (gallery.search(crops(1, frames=12)[-1:]), gallery.search(picture, box=BOXES[1])):
        assert next(iter(found.items())) == ("box-1", pytest.approx(0, abs=0.02))
    refused(gallery.upload("/search", picture, box="9000,0,40,90"), 422, "box_outside", "frame.png")
    refused(
        gallery.upload("/search", picture, box="0.1,0.1,0.2,0.5"), 422, "invalid_field", "pixels"
    )
    refused(gallery.upload("/search", picture * 2, box=BOXES), 422, "invalid_field", "3 boxes")
    refused(gallery.upload("/search", [("a", FOOTAGE)], box=BOXES[0]), 422, "not_an_image", "box")


def test_the_flow_is_kept_and_follows_an_extension(gallery):
    made = gallery.enrol(crops(0, frames=50), id="t")
    (stretch,) = gallery.get("/tracklets/t/flow")["stretches"]
    assert (stretch["frames"][0], len(stretch["energy"])) == (0.5, 49)
    ok(gallery.call("PATCH", json={"profile": "accurate"}))
    longer = ok(gallery.upload("/tracklets/t/frames", crops(0, frames=100)))
    assert longer["vectors"] == made["vectors"] + 4
    assert [len(cycle) for cycle in longer["selection"]["cycles"][-5:]] == [2, 4, 4, 4, 4]
    assert [one["frames"][0] for one in gallery.get("/tracklets/t/flow")["stretches"]] == [
        0.5,
        50.5,
    ]


@pytest.mark.parametrize("server", ["embedded"], indirect=True)
def test_each_real_track_finds_its_own_tracklet(gallery, real_data):
    folder = real_data("pets09")
    video, tracks = folder / "PETS09-S2L1.mp4", folder / "gt.txt"
    job = ok(gallery.send_video(video.read_bytes(), tracks.read_bytes(), id="p"), 202)
    assert len(gallery.result_of(job)["tracklets"]) == 19
    boxes, probes = defaultdict(list), defaultdict(list)
    for row in csv.reader(tracks.read_text().splitlines()):
        if float(row[6]):
            boxes[int(row[0])].append((row[1], *(round(float(cell)) for cell in row[2:6])))
    with av.open(str(video)) as container:
        for number, frame in enumerate(container.decode(video=0), 1):
            if number % 5 == 0:  # other frames than the ingest chose
                pixels = frame.to_ndarray(format="rgb24")
                for track, left, top, width, height in boxes[number]:
                    crop = pixels[max(top, 0) : top + height, max(left, 0) : left + width]
                    if min(crop.shape[:2]) >= 8:
                        probes[track].append(("crop", saved(crop, "BMP")))
    found = {track: next(iter(gallery.search(files, fps=1.4))) for track, files in probes.items()}
    assert found == {track: f"p-{track}" for track in probes}
