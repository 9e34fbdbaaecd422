import shutil
from collections import Counter

import numpy as np
import pytest
from scipy.io import savemat

from resight.datasets.dataset import cameras, people, person_hashes
from resight.datasets.layouts import read_dataset
from resight.domain.errors import ResightError


def tree(root, names):
    """Readers never open a picture, so each holds its own name. Every folder gets litter."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        for litter in (".DS_Store", "Thumbs.db", f"._{path.name}"):
            (path.parent / litter).touch()
        twin = root / "__MACOSX" / name
        twin.parent.mkdir(parents=True, exist_ok=True)
        twin.touch()
    return root


def listed(sightings):
    return [(one.person, one.camera, *(path.name for path in one.frames)) for one in sightings]


AB, PAIR = ("cam_a", "cam_b"), (1, 2)
LAYOUTS = {
    "viper": (
        "VIPeR",
        ["cam_a/000_45.bmp", "cam_a/007_0.bmp", "cam_b/000_90.bmp", "cam_b/007_180.bmp"],
        [
            ("000", "cam_a", "000_45.bmp"),
            ("007", "cam_a", "007_0.bmp"),
            ("000", "cam_b", "000_90.bmp"),
            ("007", "cam_b", "007_180.bmp"),
        ],
    ),
    "cuhk01": (
        "CUHK01",
        [f"campus/000{p}00{shot}.png" for p in PAIR for shot in (1, 2, 3, 4)],
        [(f"000{p}", "1122"[i], f"000{p}00{i + 1}.png") for p in PAIR for i in range(4)],
    ),
    "prid450s": (
        "PRID450S",
        [f"{c}/{kind}_000{p}.png" for c in AB for p in PAIR for kind in ("img", "man", "auto")],
        [(f"000{p}", c, f"img_000{p}.png") for c in AB for p in PAIR],
    ),
    "ilids-vid": (
        "iLIDS-VID",
        [f"i/sequences/cam{c}/person00{p}/{f}.png" for c in PAIR for p in PAIR for f in (10, 9)]
        + [f"i/images/cam{c}/person00{p}/still.png" for c in PAIR for p in PAIR]
        + ["train-test people splits/splits.mat"],
        [(f"00{p}", f"cam{c}", "9.png", "10.png") for c in PAIR for p in PAIR],
    ),
    "prid2011": (
        "PRID 2011",
        [f"multi_shot/{c}/person_0{p}/{f}.png" for c in AB for p in (199, 200, 201) for f in PAIR]
        + [f"single_shot/{c}/person_0{p}.png" for c in AB for p in (199, 200, 201)],
        [(f"0{p}", c, "1.png", "2.png") for c in AB for p in (199, 200)],
    ),
    "sdu-vid": (
        "SDU-VID",
        [f"sequences/cam{c}/C{c}_R00{p}_{7 * c}/{f}.png" for c in PAIR for p in PAIR for f in PAIR],
        [(f"00{p}", f"cam{c}", "1.png", "2.png") for c in PAIR for p in PAIR],
    ),
    "ward": (
        "WARD",
        [f"000{p}000{c}000{f}.png" for p in PAIR for c in (1, 3) for f in PAIR],
        [
            (f"000{p}", f"000{c}", f"000{p}000{c}0001.png", f"000{p}000{c}0002.png")
            for p in PAIR
            for c in (1, 3)
        ],
    ),
    "folder": (
        "data",
        [f"{p}/door/{f}" for p in ("ann", "bo") for f in ("f10.JPG", "f2.JPG", "notes.txt")],
        [("ann", "door", "f2.JPG", "f10.JPG"), ("bo", "door", "f2.JPG", "f10.JPG")],
    ),
}


@pytest.mark.parametrize("wrapper", ["data", "download/data"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_is_recognised_under_wrappers_and_litter(tmp_path, layout, wrapper):
    name, files, expected = LAYOUTS[layout]
    tree(tmp_path / wrapper, files)
    dataset = read_dataset(tmp_path / wrapper.split("/")[0])
    assert (dataset.name, listed(dataset.sightings), dataset.official) == (name, expected, None)
    assert (name in dataset.terms) == (layout != "folder")
    assert read_dataset(tmp_path / wrapper, layout) == dataset


def test_prid2011_stills_are_read_when_named(tmp_path):
    dataset = read_dataset(tree(tmp_path, LAYOUTS["prid2011"][1]) / "single_shot")
    assert listed(dataset.sightings) == [
        (f"0{p}", c, f"person_0{p}.png") for c in AB for p in (199, 200)
    ]


def test_market_drops_junk_and_keeps_distractors(tmp_path):
    files = {
        "bounding_box_train": ["0007_c2s1_000002_01.jpg", "0002_c1s1_000451_03.jpg"],
        "query": ["0001_c1s1_001051_00.jpg"],
        "bounding_box_test": ["-1_c1s1_01.jpg", "0000_c3s1_01.jpg", "0001_c2s1_02.jpg.jpg"],
        "gt_bbox": ["0001_c1s1_001051_00.jpg"],
    }
    names = [f"Market-1501-v15.09.15/{part}/{name}" for part in files for name in files[part]]
    official = read_dataset(tree(tmp_path, names)).official
    assert [row[:2] for row in listed(official.train)] == [("0002", "c1"), ("0007", "c2")]
    assert [row[:2] for row in listed(official.probes)] == [("0001", "c1")]
    assert [row[:2] for row in listed(official.gallery)] == [("0000", "c3"), ("0001", "c2")]


MARS_TEST = [
    "00-1C1T0001",
    "0000C1T0001",
    "0002C1T0001",
    "0002C1T0002",
    "0002C2T0003",
    "0004C1T0001",
]


@pytest.fixture
def mars(tmp_path):
    names = [f"{track}F00{frame}.jpg" for track in MARS_TEST for frame in PAIR]
    tree(tmp_path, [f"bbox_test/{name[:4]}/{name}" for name in names])
    tree(tmp_path, ["bbox_train/0001/0001C1T0001F001.jpg"])
    (tmp_path / "info").mkdir()
    (tmp_path / "info/test_name.txt").write_text("\r\n".join(names))
    tracks = [[2 * row + 1, 2 * row + 2, 0, 0] for row in range(len(MARS_TEST))]
    savemat(tmp_path / "info/tracks_test_info.mat", {"track_test_info": np.array(tracks)})
    savemat(tmp_path / "info/query_IDX.mat", {"query_IDX": np.array([[4]], np.uint16)})
    return tmp_path


def tracks(sightings):
    return [one.frames[0].name[:11] for one in sightings]


def test_mars_official_queries(mars):
    official = read_dataset(mars).official
    assert listed(official.probes) == [("0002", "C1", "0002C1T0002F001.jpg", "0002C1T0002F002.jpg")]
    assert (tracks(official.train), tracks(official.gallery)) == (["0001C1T0001"], MARS_TEST[1:])


def test_mars_without_info_says_so(mars):
    shutil.rmtree(mars / "info")
    dataset = read_dataset(mars)
    assert "without the official queries" in dataset.name
    assert tracks(dataset.official.probes) == ["0002C1T0001", "0002C2T0003", "0004C1T0001"]
    shutil.rmtree(mars / "bbox_train")
    dataset = read_dataset(mars)
    assert (dataset.official, people(dataset.sightings)) == (None, ["0002", "0004"])


def test_mars_with_a_broken_protocol_is_refused(mars):
    (mars / "bbox_test/0002/0002C1T0002F001.jpg").unlink()
    with pytest.raises(ResightError, match="lacks 1 of the official queries"):
        read_dataset(mars)
    (mars / "info/query_IDX.mat").write_text("cut short")
    with pytest.raises(ResightError, match="cannot read MARS's official queries"):
        read_dataset(mars)


def test_a_plain_folder_of_frames_named_as_a_benchmarks_is_plain(tmp_path):
    names = [f"p{p}/c{c}/000{p}000{c}000{f}.jpg" for p in PAIR for c in PAIR for f in PAIR]
    assert people(read_dataset(tree(tmp_path, names)).sightings) == ["p1", "p2"]


def test_what_cannot_be_read_is_explained(tmp_path):
    tree(tmp_path / "both/one", LAYOUTS["viper"][1])
    tree(tmp_path / "both/two", LAYOUTS["ward"][1])
    tree(tmp_path / "loose", ["a.jpg", "b.jpg"])
    for folder, layout, message in [
        ("both", None, "several data sets"),
        ("loose", None, "PERSON/CAMERA/frames"),
        ("both/one", "mars", "in the mars layout"),
        ("both/one", "duke", "no layout is named"),
        ("loose/a.jpg", None, "unpack it first"),
        ("absent", None, "does not exist"),
    ]:
        with pytest.raises(ResightError, match=message):
            read_dataset(tmp_path / folder, layout)


def test_person_hashes_survive_moving_and_relabelling(tmp_path):
    tree(tmp_path / "here", [f"{p}/{c}/1.png" for p in ("ann", "bo") for c in AB])
    before = person_hashes(read_dataset(tmp_path / "here").sightings)
    (tmp_path / "here/ann/cam_a").rename(tmp_path / "here/ann/cam_z")
    (tmp_path / "here/ann").rename(tmp_path / "here/zoe")
    after = person_hashes(read_dataset((tmp_path / "here").rename(tmp_path / "there")).sightings)
    assert after == {"zoe": before["ann"], "bo": before["bo"]}
    assert before["ann"] != before["bo"]


@pytest.mark.parametrize(
    ("folder", "name", "counts"),
    [
        ("viper", "VIPeR", (632, 2, 1264, 1264)),
        ("ward", "WARD", (70, 3, 210, 4786)),
        ("ilids-vid-10", "iLIDS-VID", (10, 2, 20, 1921)),
        ("mars-10", "MARS, in part", (10, 5, 40, 2022)),
    ],
)
def test_real_counts(real_data, folder, name, counts):
    dataset = read_dataset(real_data(folder))
    found = dataset.sightings
    frames = sum(len(one.frames) for one in found)
    assert dataset.name == name
    assert (len(people(found)), len(cameras(found)), len(found), frames) == counts


def test_real_market(real_data):
    root = real_data("market1501")
    official = read_dataset(root).official
    assert [one.frames[0] for one in official.train] == sorted(root.glob("*_train/*.jpg"))
    assert (len(official.train), len(people(official.train))) == (12936, 751)
    assert (len(official.probes), len(official.gallery)) == (3368, 15913)
    assert Counter(one.person for one in official.gallery)["0000"] == 2798
