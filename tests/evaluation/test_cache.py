import os
import shutil
import stat

import pytest

from resight.descriptors.extractor import Extractor
from resight.descriptors.histograms import Histograms
from resight.evaluation import describer
from resight.evaluation.cache import FILE

SWEEP = "--pooling max --pooling mean --pooling none --frames-per-cycle 2 --frames-per-cycle 4"


@pytest.fixture
def no_maps(monkeypatch):
    """As on a large data set, where only descriptors are kept."""
    monkeypatch.setattr(describer, "KEPT_MAPS", 0)


@pytest.mark.usefixtures("no_maps")
def test_a_sweep_passes_each_frame_once_and_matches_separate_runs(
    command, walkers, model, trunk_inputs, tmp_path
):
    shared = "--splits 1 --metric l2 --features trunk+ffn"
    rows = command(walkers, f"{shared} {SWEEP} --layer fc6 --layer fc7", model)["rows"]
    assert len(rows) == 12
    assert len(trunk_inputs) == len(set(trunk_inputs)) > 0
    shutil.rmtree(tmp_path / "cache")
    alone = f"{shared} --pooling mean --frames-per-cycle 2 --layer fc7"
    assert command(walkers, alone, model)["rows"][0] in rows


@pytest.mark.usefixtures("no_maps")
def test_another_metric_or_join_needs_no_network(command, stills, model, monkeypatch):
    first = command(stills, "--splits 1 --features trunk+lomo --features ffn", model)
    monkeypatch.delattr(Extractor, "load")
    monkeypatch.delattr(describer, "read_crop")
    command(stills, "--splits 1 --features ffn+lomo --metric xqda --pooling mean --fps 7", model)
    assert command(stills, "--splits 1 --features trunk+lomo --features ffn", model) == first


def test_a_later_run_reuses_the_trunks_maps(command, walkers, model, trunk_inputs):
    command(walkers, "--splits 1", model)
    assert trunk_inputs
    trunk_inputs.clear()
    command(walkers, "--splits 1 --pooling mean --features ffn --metric l2", model)
    assert not trunk_inputs


def test_histograms_alone_build_no_network(command, stills, model, monkeypatch):
    monkeypatch.delattr(Extractor, "load")
    assert command(stills, "--splits 1 --features lomo+elf16", model)["rows"]


def test_new_weights_are_not_served_old_descriptors(command, stills, make_model, trunk_inputs):
    command(stills, "--splits 1", make_model(seed=0))
    command(stills, "--splits 1", make_model(seed=1))
    assert len(trunk_inputs) == 2 * len(set(trunk_inputs)) == 2 * 18


@pytest.fixture
def read(monkeypatch):
    paths, read_crop = [], describer.read_crop
    monkeypatch.setattr(describer, "read_crop", lambda path: paths.append(path) or read_crop(path))
    return paths


def test_only_what_changed_is_described_again(command, walkers, read, tmp_path):
    data = shutil.copytree(walkers, tmp_path / "data")
    options = "--splits 1 --features lomo"
    command(data, options)
    read.clear()
    os.utime(data / "p1/cam0/7.bmp", (0, 0))
    command(data, f"{options} --seed 1")
    assert {path.parent for path in read} == {data / "p1/cam0"}
    for change in ("--fps 12", "--selection random", "--selection random --seed 1"):
        read.clear()
        command(data, f"{options} {change}")
        assert len({path.parent for path in read}) == 12


def test_a_change_to_a_descriptors_code_is_noticed(command, stills, read, monkeypatch):
    command(stills, "--splits 1 --features lomo+elf16")
    read.clear()
    monkeypatch.setitem(describer.CODE, "lomo", b"edited")
    command(stills, "--splits 1 --features elf16")
    assert not read
    command(stills, "--splits 1 --features lomo")
    assert len(read) == 36


def test_an_interrupted_run_resumes(command, stills, read, monkeypatch):
    monkeypatch.setattr(describer, "BATCH_FRAMES", 10)
    per_frame = Histograms.per_frame

    def failing(*arguments):
        if len(read) > 20:
            raise OSError("the disk went away")
        return per_frame(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Histograms, "per_frame", failing)
        command(stills, "--splits 1 --features lomo", fails=True)
    read.clear()
    command(stills, "--splits 1 --features lomo")
    assert len(read) == 36 - 20


def test_the_cache_is_private_and_damage_is_explained(command, stills, tmp_path):
    command(stills, "--splits 1 --features lomo")
    path = tmp_path / "cache" / FILE
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path.parent, path)] == [0o700, 0o600]
    path.write_text("not a database" * 100)
    assert "delete it" in command(stills, "--features lomo", fails=True)
