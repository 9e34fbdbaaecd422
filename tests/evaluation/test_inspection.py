import numpy as np
import pytest
from PIL import Image, ImageColor
from typer.testing import CliRunner

from resight.bundles.bundle import Bundle
from resight.cli.main import app
from resight.descriptors.cycles import select_frames
from resight.descriptors.extractor import Extractor
from resight.domain.settings import Settings
from resight.evaluation.inspection import CYCLE_COLOURS, Inspection
from resight.media.figures import walk

FRAMES = walk(3, frames=44, phase=0.8)


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "$walk_{$ 行人"  # as mathtext this fails to parse
    folder.mkdir()
    for number, crop in enumerate(FRAMES):
        Image.fromarray(crop).save(folder / f"frame{number}.png")
    return folder


@pytest.mark.filterwarnings("error::UserWarning")
def test_draws_and_prints_the_cycles_that_serving_chooses(folder, tmp_path):
    out = tmp_path / "new" / "walk.png"
    result = inspect(folder, "--out", out)
    assert result.exit_code == 0, result.output
    selection = select_frames(FRAMES)
    assert (selection.method, len(selection.cycles)) == ("cycle", 3)
    assert selection.reason in result.output
    assert all(", ".join(map(str, cycle)) in result.output for cycle in selection.cycles)
    picture = Image.open(out).convert("RGB")
    colours = {colour for count, colour in picture.getcolors(2**24) if count > 100}
    marked = [ImageColor.getrgb(colour) in colours for colour in CYCLE_COLOURS]
    assert marked == [True, True, True, False]


def test_draws_one_picture(folder, tmp_path):
    result = inspect(folder / "frame0.png", "--out", tmp_path / "still.png")
    assert "only one frame" in result.output
    assert Image.open(tmp_path / "still.png").format == "PNG"


def test_pooled_maps_are_the_maximum_of_their_own_frames():
    found = Inspection.of(FRAMES[:16], None, Extractor.load(Bundle.open(None), Settings()))
    expected = [found.frame_maps[:4].max(0), found.frame_maps[4:].max(0)]
    np.testing.assert_array_equal(found.pooled_maps, expected)


@pytest.mark.parametrize(
    ("tracklet", "options", "cause"),
    [
        ("missing", [], "missing"),
        ("notes.txt", [], "notes.txt"),
        ("one.png", ["--fps", "0"], "fps must be"),
        ("one.png", ["--model", "nowhere"], "cannot load the model"),
        ("one.png", ["--out", "plot.pdf"], ".png file"),
        ("one.png", ["--out", "one.png"], "part of the tracklet"),
        (".", [], "part of the tracklet"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tracklet, options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("not a picture")
    Image.fromarray(FRAMES[0]).save("one.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = inspect(tracklet, *options)
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
