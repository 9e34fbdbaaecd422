import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import typer
from PIL import Image
from typer.testing import CliRunner

from resight.bundles.architecture import Architecture, Fusion
from resight.bundles.bundle import write_bundle
from resight.bundles.manifest import Checksum, Manifest, Training, projection_file
from resight.cli.evaluate import evaluate
from resight.descriptors.extractor import Extractor
from resight.descriptors.lomo import DIMENSIONS
from resight.descriptors.network.model import Network
from resight.descriptors.network.weights import weight_files
from resight.matching.projection import Projection
from resight.media.figures import walk


@pytest.fixture(scope="session")
def render():
    """Return a function that lays figures out as PERSON/CAMERA/frames."""

    def folder(root, people, cameras, frames):
        for (number, person), camera in itertools.product(enumerate(people), range(cameras)):
            sighting = root / person / f"cam{camera}"
            sighting.mkdir(parents=True)
            for index, crop in enumerate(walk(number, camera, frames, size=(64, 32), seed=camera)):
                Image.fromarray(crop).save(sighting / f"{index}.bmp")
        return root

    return folder


@pytest.fixture(scope="session")
def walkers(render, tmp_path_factory):
    return render(tmp_path_factory.mktemp("walkers"), [f"p{n}" for n in range(6)], 2, 44)


@pytest.fixture(scope="session")
def stills(render, tmp_path_factory):
    return render(tmp_path_factory.mktemp("stills"), [f"p{n}" for n in range(12)], 3, 1)


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """Return a function that writes a small, untrained bundle."""

    def folder(seed=0, people_hashes=()):
        torch.manual_seed(seed)
        fusion = Fusion(trunk_buffer=16, elf_buffer=16, width=16)
        architecture = Architecture(
            trunk="alexnet", height=64, width=64, fc_width=32, fusion=fusion
        )
        files = weight_files(Network(architecture, 5))
        for name, width in (("walking-cycle", 32), ("ffn-lomo", 16 + DIMENSIONS)):
            matrix = np.random.default_rng(seed).normal(size=(width, 8)).astype(np.float32)
            files[projection_file(name)] = Projection(matrix, matrix[0] * 0, True).to_bytes()
        training = Training(
            command="resight train figures --seed 3",
            dataset="figures",
            terms="",
            people=5,
            minutes=0,
            steps=0,
            hard_sample_steps=0,
            images_seen=0,
            people_hashes=list(people_hashes),
        )
        manifest = Manifest(
            name="small",
            architecture=architecture,
            descriptors={"walking-cycle": {"trunk": 1}, "ffn-lomo": {"ffn": 0.5, "lomo": 1}},
            files={name: Checksum.of(content) for name, content in files.items()},
            training=training,
        )
        return write_bundle(tmp_path_factory.mktemp("model"), manifest, files).folder

    return folder


@pytest.fixture(scope="session")
def model(make_model):
    return make_model()


@pytest.fixture
def command(tmp_path):
    """Return a function that runs `resight evaluate` and gives its JSON, or else its failure."""
    app = typer.Typer()
    app.command()(evaluate)

    def run(data, options="", model=None, fails=False):
        arguments = [data, "--out", tmp_path / "out", "--cache", tmp_path / "cache"]
        arguments += options.split() + (["--model", model] if model else [])
        runner = CliRunner(env={"RESIGHT_RUNTIME": "torch"})
        result = runner.invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == fails, result.output
        if fails:
            return result.output
        return json.loads((tmp_path / "out/results.json").read_text()) | {"shown": result.output}

    return run


@pytest.fixture
def trunk_inputs(monkeypatch):
    """The bytes of every frame that reaches the trunk."""
    seen, load = [], Extractor.load

    def spied(*arguments):
        extractor = load(*arguments)

        def runtime(frames):
            seen.extend(frame.tobytes() for frame in frames)
            return extractor.runtime(frames)

        return replace(extractor, runtime=runtime)

    monkeypatch.setattr(Extractor, "load", spied)
    return seen
