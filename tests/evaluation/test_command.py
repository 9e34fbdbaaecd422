import shutil
import statistics
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest

from resight.bundles.bundle import Bundle
from resight.datasets.layouts import read_dataset
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.cycles import select_frames
from resight.descriptors.extractor import Extractor, join
from resight.domain.settings import Settings
from resight.evaluation import scoring
from resight.matching.projection import Projection
from resight.matching.sets import Sets, set_distances
from resight.media.images import read_crop


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@pytest.fixture
def scored(monkeypatch):
    """The distances of every search, in order."""
    found, distances = [], scoring._distances
    monkeypatch.setattr(scoring, "_distances", lambda *a: found.append(distances(*a)) or found[-1])
    return found


def test_camera_pairs_and_splits_are_averaged(command, stills, tmp_path):
    results = command(stills, "--features lomo --metric xqda --metric l1 --splits 3 --seed 4")
    assert [row["options"]["metric"] for row in results["rows"]] == ["xqda", "l1"]
    row = results["rows"][0]
    assert [split["seed"] for split in row["splits"]] == [4, 5, 6]
    searches = [(s["search"], s["probes"], s["gallery"]) for s in row["splits"][0]["scores"]]
    assert searches == [("cam0 to cam1", 6, 6), ("cam0 to cam2", 6, 6), ("cam1 to cam2", 6, 6)]
    firsts = [statistics.mean(s["cmc"][0] for s in split["scores"]) for split in row["splits"]]
    mean, std = statistics.mean(firsts), statistics.stdev(firsts)
    assert row["figures"]["rank-1"] == pytest.approx({"mean": mean, "std": std})
    assert mean > 0.6  # chance is 1 in 6
    assert f"{100 * mean:.1f} ± {100 * std:.1f}" in results["shown"]
    assert len(Page(tmp_path / "out/report.html").all("polyline")) == 2


@pytest.mark.parametrize(("options", "name"), [("", "walking-cycle"), ("ffn-lomo", "ffn-lomo")])
def test_the_default_scores_what_a_gallery_serves(
    command, walkers, model, tmp_path, scored, monkeypatch, options, name
):
    monkeypatch.setattr(scoring, "TILE_BYTES", 100)
    monkeypatch.setattr(scoring, "CHUNK_ENTRIES", 4)
    for person in ("p2", "p3", "p4", "p5"):  # MARS's layout, for a protocol that is fixed
        for camera in (0, 1):
            part = "bbox_train" if person == "p5" else "bbox_test"
            folder = tmp_path / "mars" / part / f"000{person[1]}"
            folder.mkdir(parents=True, exist_ok=True)
            for path in (walkers / person / f"cam{camera}").iterdir():
                shutil.copy(path, folder / f"{folder.name}C{camera}T0001F{path.stem:0>3}.bmp")
    official = read_dataset(tmp_path / "mars").official
    for path in official.train[0].frames:
        path.write_text("reading a training picture would fail")

    (row,) = command(tmp_path / "mars", options and f"--features {options}", model)["rows"]

    bundle = Bundle.open(model)
    extractor, weights = (
        Extractor.load(bundle, Settings(runtime="torch")),
        bundle.manifest.descriptors[name],
    )
    projection, served = Projection.from_bytes(bundle.projection(name)), []
    for sighting in official.gallery:
        frames = [read_crop(path) for path in sighting.frames]
        (blocks,) = extractor.blocks([ChosenFrames.of(frames, select_frames(frames))], weights)
        served.append(projection.transform(join(blocks, weights)))
    expected = [set_distances(probe, Sets.of(served)) for probe in served]
    np.testing.assert_allclose(scored[0], expected, atol=1e-4)
    assert (row["options"]["metric"], row["splits"][0]["fit"]) == ("bundle", None)
    assert row["figures"]["mAP"]["std"] is None


@pytest.mark.parametrize(
    ("option", "values", "others"),
    [
        ("frames-per-cycle", "1 2 4 6", ""),
        ("selection", "cycle random segments all", ""),
        ("pooling", "max mean none", ""),
        ("pooling", "max mean none", "--features lomo"),
        ("layer", "fc6 relu6 fc7 relu7", ""),
        ("pca", "2 3", ""),
        ("metric", "bundle kissme xqda lfda mirror-kmfa l1 l2", ""),
        ("distance", "d_avg d_min", ""),
        ("features", "lomo elf16 trunk trunk+elf16 ffn ffn+lomo ffn-lomo", "--metric l2"),
    ],
)
def test_each_ablation_changes_the_distances(
    command, walkers, model, scored, option, values, others
):
    options = " ".join(f"--{option} {value}" for value in values.split())
    rows = command(walkers, f"--splits 1 {options} {others}", model)["rows"]
    assert [str(row["options"][option]) for row in rows] == values.split()
    assert len(scored) == len(rows)
    for index, distances in enumerate(scored):
        assert not any(np.allclose(distances, other, 1e-4, 0) for other in scored[:index])


def test_single_shot_takes_one_picture_and_multi_shot_all(command, walkers, tmp_path, scored):
    options = "--features lomo --metric l2 --splits 1 --distance d_avg --distance d_min"
    (tmp_path / "campus").mkdir()
    for person in range(6):
        for shot, picture in enumerate(("cam0/0", "cam0/6", "cam1/0", "cam1/6"), 1):
            copy = tmp_path / f"campus/000{person}00{shot}.bmp"
            shutil.copy(walkers / f"p{person}/{picture}.bmp", copy)
    for data in (walkers, tmp_path / "campus"):
        command(data, f"{options} --shots single")
        np.testing.assert_allclose(*scored[-2:], rtol=1e-6)  # the two agree only on sets of one
        command(data, options)
        assert scored[-1].shape == (3, 3)
        assert (scored[-1] < scored[-2]).all()


def test_a_bounded_fit_says_so(command, stills, monkeypatch):
    monkeypatch.setattr(scoring, "FIT_SAMPLES", 12)
    results = command(stills, "--features elf16 --splits 1")
    fit = results["rows"][0]["splits"][0]["fit"]
    assert fit == {"people": 4, "samples": 12, "sightings": 12, "sightings_available": 18}
    assert "12 of 18 training sightings" in results["shown"]


def test_hostile_names_stay_text_and_the_report_asks_for_nothing(command, render, tmp_path):
    names = [f"{n}\"'><img src=x onerror=alert(1)><script>{{{{7*7}}}}" for n in range(4)]
    data = render(tmp_path / "<iframe>[red]", names, 2, 1)
    assert "<iframe>[red]" in command(data, "--features elf16 --metric l1 --splits 1")["shown"]
    page = Page(tmp_path / "out/report.html")
    assert "<iframe>[red]" in page.text
    assert any(name in page.text for name in names)
    assert not {"script", "iframe", "link", "a"} & {tag for tag, _ in page.tags}
    assert all(set(image) == {"src", "alt"} for image in page.all("img"))
    assert all(image["src"].startswith("data:image/jpeg") for image in page.all("img"))
    probe = None
    for figure in page.all("figure"):
        person = figure["title"].rsplit(" in ")[0]
        probe = person if figure["class"] == "probe" else probe
        assert (figure["class"] == "wrong") == (person != probe)
    assert {figure["class"] for figure in page.all("figure")} == {"probe", "right", "wrong"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--features lomo+hog", "join any of"),
        ("--features lomo --metric bundle", "no projection for lomo"),
        ("--layer fc7 --metric bundle", "no projection for another layer"),
        ("--layer conv9", "no layer 'conv9'"),
        ("--features lomo --layer fc7", "include the trunk"),
        ("--metric l2 --pca 5", "needs a fitted metric"),
        ("--metric best", "one of bundle, kissme"),
        ("--pooling sum", "max, mean, none"),
        ("--frames-per-cycle 0", "at least 1"),
        ("--fps nan", "above 0"),
        ("--shots few", "single, multi"),
        ("--layout viper", "in the viper layout"),
    ],
)
def test_bad_options_are_explained(command, stills, model, options, message):
    assert message in command(stills, options, model, fails=True)


def test_one_camera_is_explained(command, render, tmp_path):
    data = render(tmp_path / "data", "abcd", 1, 1)
    assert "nobody was seen by two cameras" in command(data, "--features lomo", fails=True)


def test_importing_the_command_loads_nothing_heavy():
    code = "import sys, resight.cli.evaluate; sys.exit(bool({'numpy', 'torch'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_lomo_with_xqda_comes_near_its_published_viper_score(command, real_data):
    (row,) = command(real_data("viper"), "--features lomo --metric xqda")["rows"]
    assert len(row["splits"]) == 10
    assert row["figures"]["rank-1"]["mean"] >= 0.385
