import json
import os
import shutil

import pytest

from resight.client import Client, InvalidInputError
from tests.calls import ok
from tests.client.scenes import BOXES, scene, walker, write_sequence
from tests.files import clip, crops, saved


def write(root, *folders, frames=2):
    for person, folder in enumerate(folders):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name, content in crops(person, frames=frames):
            (root / folder / name).write_bytes(content)
    return root


def held(gallery):
    tracklets = gallery.get("/tracklets")["items"]
    return sorted((one["identity"] or "", one["camera"] or "", one["frames"]) for one in tracklets)


def key_for(http, *roles):
    return ok(http.post("/v1/keys", json={"name": "desk", "roles": roles}))["key"]


@pytest.mark.parametrize(
    ("folders", "options", "expected"),
    [
        (["."], [], [("", "", 2)]),
        (["a", "b"], [], [("a", "", 2), ("b", "", 2)]),
        (["a/gate", "a/hall"], [], [("a", "gate", 2), ("a", "hall", 2)]),
        (["a/gate/1", "a/gate/2"], [], [("a", "gate", 2)] * 2),
        (["gate", "hall"], ["--identity", "a"], [("a", "gate", 2), ("a", "hall", 2)]),
        (["a/1", "a/2"], ["--camera", "gate"], [("a", "gate", 2)] * 2),
        (["a/gate"], ["--stills"], [("a", "gate", 1)] * 2),
    ],
)
def test_folders_give_the_labels(resight, gallery, tmp_path, folders, options, expected):
    command = ("enroll", write(tmp_path, *folders), "-g", gallery.name, *options)
    resight(*command)
    assert f"Already in, and skipped: {len(expected)} tracklet" in resight(*command)
    assert held(gallery) == expected


def test_bad_files_are_listed_and_lose_only_themselves(resight, gallery, tmp_path):
    write(
        tmp_path,
        "a/gate",
        "b/gate",
        "c/gate/1/deep",
        "bad\x1b[2J/gate",
        "\udcff/gate",
        ".",
        frames=4,
    )
    (tmp_path / "a/gate/notes.txt").write_text("hello")
    (tmp_path / "a/gate/.DS_Store").write_text("litter")
    (tmp_path / "a/gate/frame0.png").write_bytes(b"")
    (tmp_path / "a/gate/frame2.png").write_bytes(crops(0, frames=4)[2][1][:300])
    (tmp_path / "b/gate/gone.png").symlink_to("nowhere")
    (tmp_path / "b/gate/walk.mp4").write_bytes(clip(walker(1)))
    os.mkfifo(tmp_path / "b/gate/pipe.png")
    said = resight("enroll", tmp_path, "-g", gallery.name, status=1).replace(f"{tmp_path}/", "")
    for line in (
        "Enrolled 3 tracklets",
        "Could not be enrolled: 2 tracklets",
        "a/gate/notes.txt: not a picture",
        "a/gate/frame0.png: the file is empty",
        "a/gate/frame2.png: the picture is damaged",
        "b/gate/gone.png: it cannot be read",
        "b/gate/pipe.png: not a plain file",
        "c/gate/1/deep: deeper than person/camera/tracklet/frames",
        r"bad\x1b[2J/gate: identity: control characters",
        r"\udcff/gate: '\udcff' is not valid Unicode",
        "Skipped frame3.png: it is in no person's folder",
    ):
        assert line in said
    assert ("DS_Store" in said, "\x1b" in said) == (False, False)
    (tmp_path / "a/gate/frame0.png").unlink()
    (tmp_path / "a/gate/frame2.png").write_bytes(crops(0, frames=4)[2][1])
    resight("enroll", tmp_path, "-g", gallery.name, status=1)
    assert held(gallery) == [("a", "gate", 2), ("b", "gate", 4), ("b", "gate", 8)]


@pytest.mark.parametrize("role", ["admin", "enrol"])
def test_a_second_run_adds_only_what_is_new(resight, http, gallery, tmp_path, role):
    def states(root):
        said = resight("enroll", root, "-g", gallery.name, "--json", RESIGHT_API_KEY=key)
        return [one["state"] for one in json.loads(said)["tracklets"]]

    key = key_for(http, role)
    assert states(write(tmp_path / "first", "a/gate", "b/gate")) == ["enrolled"] * 2
    ok(gallery.call("DELETE", "/identities/a"))
    moved = shutil.move(write(tmp_path / "first", "a/gate", "b/gate", "c/gate"), tmp_path / "moved")
    assert states(moved) == ["erased", "present", "enrolled"]
    assert states(write(tmp_path / "other day", "b/gate")) == ["enrolled"]
    assert [identity for identity, *_ in held(gallery)] == ["b", "b", "c"]


def test_what_would_fail_every_tracklet_is_said_once(resight, http, gallery, tmp_path):
    assert "holds no pictures" in resight("enroll", tmp_path, status=1)
    command = ("enroll", write(tmp_path, "a", "b", "c"), "-g")
    said = resight(*command, gallery.name, "--observed-at", "2027-01-02T09:30", status=1)
    assert said.count("no UTC offset") == 1
    said = resight(*command, gallery.name, status=1, RESIGHT_API_KEY=key_for(http, "search"))
    assert said.count("needs a key with the role enrol") == 1
    said = resight(*command, "unmade", status=1, RESIGHT_API_KEY=key_for(http, "enrol"))
    assert "only an admin key can make one" in said


def test_a_tracklet_that_crashes_the_worker_is_sent_once(resight, gallery, tmp_path, monkeypatch):
    def crash(*_, **fields):
        sent.append(fields["identity"])
        raise InvalidInputError("worker_crashed", "file 0: this upload crashed the worker")

    sent = []
    monkeypatch.setattr(Client, "enrol_tracklet", crash)
    said = resight("enroll", write(tmp_path, "a", "b"), "-g", gallery.name, status=1)
    assert (sorted(sent), f"{tmp_path / 'b'}: this upload crashed" in said) == (["a", "b"], True)


def test_an_interrupted_tree_goes_on_from_there(resight, gallery, tmp_path, monkeypatch):
    def interrupted(futures):
        yield futures[0]
        raise KeyboardInterrupt

    command = ("enroll", write(tmp_path, *"abcde"), "-g", gallery.name, "--parallel", 1)
    with monkeypatch.context() as patch:
        patch.setattr("resight.cli.enroll_tree.as_completed", interrupted)
        assert "The same command goes on" in resight(*command, status=130)
    assert 0 < len(held(gallery)) < 5
    resight(*command)
    assert len(held(gallery)) == 5


def test_boxes_pick_people_from_a_full_picture(resight, gallery, tmp_path):
    first, second = (",".join(map(str, box)) for box in BOXES.values())
    for name in ("9.png", "10.png"):
        (tmp_path / name).write_bytes(saved(scene()[0]))
    picture = (tmp_path / "9.png", "-g", gallery.name)
    resight("enroll", *picture, "--stills", "--id", "p", "--box", first, "--box", second)
    best = json.loads(resight("search", *picture, "--box", second, "--json"))["matches"][0]
    assert (best["tracklet_id"], best["distance"] < 1e-3) == ("p-1", True)
    said = resight(
        "enroll", tmp_path / "10.png", *picture, "--box", "900,0,9,9", "--box", first, status=1
    )
    assert "10.png: the box 900,0,9,9 lies outside" in said


@pytest.mark.parametrize("footage", ["gate.mp4", "img1"])
def test_footage_is_enrolled_once(resight, gallery, tmp_path, footage):
    write_sequence(tmp_path)
    command = ("enroll", "--video", tmp_path / footage, "--tracks", tmp_path / "tracks.txt")
    command += ("-g", gallery.name, "--camera")
    said = resight(*command, "gate")
    assert ("Enrolled 2 tracklets" in said, "Skipped track 3: " in said) == (True, True)
    os.utime(tmp_path / "img1/7.png", (1e9, 1e9))
    assert "not enrolled again: 2 tracklets" in resight(*command, "gate")
    assert "enrolled before, with other options" in resight(*command, "hall", status=1)
    assert held(gallery) == [("", "gate", 8)] * 2
    ok(gallery.call("DELETE", f"/tracklets/{gallery.get('/tracklets')['items'][0]['id']}"))
    assert "since been erased" in resight(*command, "gate", status=1)
    assert len(held(gallery)) == 1


def test_ctrl_c_cancels_the_job_and_the_same_command_finishes_it(
    resight, gallery, tmp_path, monkeypatch
):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    write_sequence(tmp_path)
    rows = (f"1,{track},8,16,64,128\n" for track in range(20))  # more than is done in an instant
    (tracks := tmp_path / "many.txt").write_text("".join(rows))
    command = ("enroll", "--video", tmp_path / "gate.mp4", "--tracks", tracks, "-g", gallery.name)
    with monkeypatch.context() as patch:
        patch.setattr(Client, "wait", interrupted)
        assert "Cancelled job" in resight(*command, status=130)
    (job,) = json.loads(resight("jobs", "-g", gallery.name, "--json"))
    assert job["state"] == "cancelled"
    assert f"Cancelled job {job['id']}" in resight("jobs", "cancel", job["id"])
    assert "Enrolled 20 tracklets" in resight(*command)
    _, newer, older = resight("jobs", "list", "-g", gallery.name).splitlines()
    assert (newer.split()[3:5], older.split()[0]) == (["succeeded", "100%"], job["id"])
