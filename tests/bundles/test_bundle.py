import json
import shutil

import numpy as np
import pytest
import torch

from resight.bundles.bundle import Bundle
from resight.descriptors import fastest
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor
from resight.descriptors.network.weights import load_network
from resight.descriptors.runtimes import torch_runtime
from resight.domain.errors import InvalidInputError
from resight.domain.resources import shipped
from resight.domain.settings import Settings
from resight.matching.projection import Projection
from resight.media.figures import walk
from resight.media.images import read_crop


def test_the_shipped_models_fit_their_budget():
    sizes = [file.stat().st_size for file in shipped("models").rglob("*") if file.is_file()]
    assert (sum(sizes) < 90e6, max(sizes) < 50e6) == (True, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=2), "format"),
        (lambda manifest: manifest["files"].pop("heads.safetensors"), "no checksum for heads"),
        (lambda manifest: manifest["files"]["heads.safetensors"].update(sha256="0"), "checksum"),
        (lambda manifest: manifest["architecture"].update(colour_order="GBR"), "colour_order"),
        (
            lambda manifest: manifest["files"].update({"../x.onnx": {"size": 1, "sha256": "0"}}),
            "pattern",
        ),
        (lambda manifest: manifest["architecture"].update(height=140), "do not fit"),
        (lambda manifest: manifest["architecture"].update(fusion=None), "do not fit"),
    ],
)
def test_a_bundle_that_is_not_as_its_manifest_says_is_refused(tmp_path, change, cause):
    shutil.copytree(Bundle.open().folder, tmp_path, dirs_exist_ok=True)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    change(manifest)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InvalidInputError, match=cause):
        load_network(Bundle.open(tmp_path))


def test_feature_maps_are_pooled_by_their_maximum_before_the_head():
    extractor, frames = (
        Extractor.load(Bundle.open(), Settings(runtime="torch")),
        walk(0, frames=10)[::3],
    )
    (found,) = extractor.blocks([ChosenFrames(frames, [[0, 1, 2, 3]])], ["trunk"])
    with torch.inference_mode():
        maps = torch.stack([extractor.feature_maps([frame]) for frame in frames]).max(0).values
        expected = torch.nn.functional.normalize(extractor.network.head(maps)["neck"])
    np.testing.assert_allclose(found["trunk"], expected.cpu(), atol=1e-4)


def test_a_fast_runtime_that_changes_descriptors_is_passed_over():
    network = load_network(Bundle.open())
    noise = torch.randn(16, 1 + network.map_shape.rows * network.map_shape.columns, 384)
    candidates = {
        "right": lambda: torch_runtime(network),
        "quick": lambda: lambda _: noise,
        "broken": lambda: 1 / 0,
    }
    assert fastest._race(network, candidates)[0] == "right"


def test_the_chosen_runtime_leaves_real_rankings_alone(real_data):
    bundle = Bundle.open()
    paths = [sorted(folder.iterdir())[0] for folder in sorted(real_data("mars-10").glob("*/*"))]
    paths += [
        path
        for folder in sorted(real_data("ilids-vid-10").glob("*/*/*"))
        for path in sorted(folder.iterdir())[::40]
    ]
    stills = [ChosenFrames([read_crop(path)], [[0]]) for path in paths]
    projection = Projection.from_bytes(bundle.projection("walking-cycle"))
    distances = []
    for runtime in ("torch", "auto"):
        found = Extractor.load(bundle, Settings(runtime=runtime)).blocks(stills, ["trunk"])
        embeddings = projection.transform(np.concatenate([one["trunk"] for one in found]))
        distances.append(np.linalg.norm(embeddings[:, None] - embeddings, axis=2).ravel())
    assert np.corrcoef(*distances)[0, 1] > 0.995
