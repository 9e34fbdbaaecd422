from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from resight.bundles.architecture import Architecture, Fusion
from resight.bundles.bundle import Bundle
from resight.cli.main import app
from resight.client.local import local_server
from resight.datasets.layouts import read_dataset
from resight.datasets.splits import split
from resight.descriptors.network import dinov2
from resight.descriptors.network.model import Network
from resight.descriptors.network.weights import load_network
from resight.domain.errors import ConflictError
from resight.media.figures import walk
from resight.training import loop, presets
from resight.training.batches import Batches
from resight.training.data import samples_of
from resight.training.objective import Objective
from resight.training.soften import soften
from tests.calls import Gallery, connect
from tests.files import crops

SMALL = presets.Recipe(
    architecture=Architecture(
        trunk="alexnet",
        height=64,
        width=64,
        fc_width=64,
        fusion=Fusion(trunk_buffer=32, elf_buffer=32, width=32),
    ),
    people_per_batch=4,
    trunk_rate=1e-3,
    hard_pass=0.3,
)


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    root = tmp_path_factory.mktemp("figures")
    for person in range(8):
        for camera in range(2):
            (folder := root / f"p{person}" / f"c{camera}").mkdir(parents=True)
            for number, crop in enumerate(walk(person, camera, 3)):
                Image.fromarray(crop).save(folder / f"{number}.png")
    return root


@pytest.fixture(scope="module")
def samples(figures):
    return samples_of(split(read_dataset(figures), 0).train)


def in_pairs(recipe):
    return recipe.model_copy(update={"people_per_batch": 2})


def test_elf16_changes_the_trunks_gradients(samples):
    batch = next(iter(Batches(samples, SMALL, [0])))

    def gradient(histograms):
        torch.manual_seed(0)
        objective = Objective(Network(SMALL.architecture, 4))
        inputs = (batch.frames, histograms, samples.people[batch.rows])
        objective(*map(torch.from_numpy, inputs))[0].backward()
        return next(objective.network.trunk.parameters()).grad

    own = gradient(batch.histograms)
    assert (own - gradient(batch.histograms)).norm() < 1e-4 * own.norm()
    assert (own - gradient(batch.histograms[::-1].copy())).norm() > 1e-2 * own.norm()


@pytest.mark.parametrize(
    "preset", ["vgg-m", "alexnet-ffn", "timm:resnet10t", "timm:test_vit", "dinov2-small"]
)
def test_every_preset_learns(samples, preset):
    recipe = presets.recipe_for(preset)
    torch.manual_seed(0)
    objective = Objective(Network(recipe.architecture, 4))
    optimiser = torch.optim.Adam(objective.parameters(), recipe.trunk_rate, fused=True)
    batch = next(iter(Batches(samples, in_pairs(recipe), [0])))
    inputs = list(
        map(torch.from_numpy, (batch.frames, batch.histograms, samples.people[batch.rows]))
    )
    losses = []
    for _ in range(4):
        optimiser.zero_grad()
        losses.append(objective(*inputs)[0])
        losses[-1].backward()
        optimiser.step()
    assert all(
        one.grad.any() for one in objective.parameters() if one.requires_grad and one.ndim > 1
    )
    assert losses[-1] < 0.9 * losses[0]


def test_the_papers_networks_have_the_papers_widths():
    with torch.device("meta"):
        vgg, ffn = (
            Network(presets.PRESETS[name].architecture, 2).eval()
            for name in ("vgg-m", "alexnet-ffn")
        )
        assert vgg.describe(vgg(torch.zeros(1, 128, 64, 3)))["fc6"].shape == (1, 4096)
        assert ffn.describe(ffn(torch.zeros(1, 224, 224, 3)), torch.zeros(1, 8064))[
            "fusion"
        ].shape == (1, 4096)
    assert sum(isinstance(layer, torch.nn.Conv2d) for layer in vgg.modules()) == 5


def test_the_transformer_block_is_timms():
    from timm.models.vision_transformer import Block

    torch.manual_seed(0)
    ours = dinov2.Block()
    theirs = Block(
        384, 6, qkv_bias=True, init_values=1, norm_layer=lambda n, **_: torch.nn.LayerNorm(n, 1e-6)
    )
    torch.nn.init.normal_(ours.scale1)
    names = {
        "qkv": "attn.qkv",
        "mix": "attn.proj",
        "fc": "mlp.fc",
        "scale1": "ls1.gamma",
        "scale2": "ls2.gamma",
    }
    weights = ours.state_dict()
    for old, new in names.items():
        weights = {name.replace(old, new): value for name, value in weights.items()}
    theirs.load_state_dict(weights)
    tokens = torch.randn(2, 5, 384)
    torch.testing.assert_close(ours(tokens), theirs(tokens), atol=1e-4, rtol=1e-4)


def test_softening_blends_the_trunk_and_measures_its_batch_norms_again(samples):
    torch.manual_seed(0)
    network = Network(SMALL.architecture, 4)
    tuned, head = next(network.trunk.parameters()).clone(), network.classifier.weight.clone()
    torch.manual_seed(1)  # this trunk's "pretrained" weights are its random ones
    original = next(Network(SMALL.architecture, 4).trunk.parameters())
    start = Network(SMALL.architecture, 4)
    torch.manual_seed(1)
    soften(
        network,
        SMALL.model_copy(update={"tuned_share": 0.8, "start_share": 0.5}),
        start,
        samples,
        0,
    )
    expected = 0.4 * tuned + 0.1 * original + 0.5 * next(start.trunk.parameters())
    torch.testing.assert_close(next(network.trunk.parameters()), expected)
    assert torch.equal(network.classifier.weight, head)
    frames = torch.from_numpy(next(iter(Batches(samples, SMALL, [5]))).frames)
    assert 0.5 < network.describe(network(frames))["fc6"].std(0).mean() < 1.5


def test_the_hard_pass_dwells_on_misclassified_samples(samples):
    hard = np.zeros(len(samples.paths), bool)
    hard[[0, 7]] = True
    stream = iter(Batches(samples, in_pairs(SMALL), [0], hard))
    for _ in range(5):
        assert set(samples.people[next(stream).rows]) == set(samples.people[hard])
    assert np.mean([hard[next(stream).rows].sum() for _ in range(10)]) > 1.7  # by chance, 1.3


def test_an_interrupted_run_resumes_where_it_was_saved(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    first, weights = loop.Trainer(samples, SMALL, tmp_path / "saved", 0, "run"), []

    def interrupt(progress):
        if progress.steps == 3:
            raise KeyboardInterrupt
        weights.append(first.network.classifier.weight.clone())

    with pytest.raises(KeyboardInterrupt):
        first.train(1000, interrupt)
    second = loop.Trainer(samples, SMALL, tmp_path / "saved", 0, "run")
    assert second.progress.steps == 2
    assert torch.equal(second.network.classifier.weight, weights[-1])
    budget = 10 * second.progress.seconds
    second.train(budget, lambda _: None)
    assert second.progress.seconds >= budget
    assert 0 < second.progress.hard_steps < second.progress.steps
    with pytest.raises(ConflictError, match="another preset, data set or seed"):
        loop.Trainer(samples, SMALL, tmp_path / "saved", 0, "other data")


def test_the_command_reads_no_test_person_and_writes_a_bundle_that_serves(
    figures, tmp_path, monkeypatch
):
    monkeypatch.setitem(presets.PRESETS, "small", SMALL)
    opened, open_path = set(), Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.add(path) or open_path(path, *a, **k)
    )
    arguments = [
        "train",
        str(figures),
        "--out",
        str(tmp_path / "model"),
        "--preset",
        "small",
        "--minutes",
        "0.05",
    ]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    learned_from = {path.parts[-3] for path in opened if path.is_relative_to(figures)}
    assert learned_from == {one.person for one in split(read_dataset(figures), 0).train}
    assert str(tmp_path) not in Bundle.open(tmp_path / "model").manifest.model_dump_json()

    with (
        local_server(tmp_path, RESIGHT_MODEL=str(tmp_path / "model")) as server,
        connect(server) as http,
    ):
        gallery = Gallery(http, descriptor="ffn-lomo")
        for person in (0, 1):
            gallery.enrol(crops(person, frames=3), id=str(person))
        assert next(iter(gallery.search(crops(1, frames=3)).items())) == (
            "1",
            pytest.approx(0, abs=0.02),
        )

    further = [*arguments[:3], str(tmp_path / "next"), *arguments[4:-1], "0.001"]
    assert not CliRunner().invoke(app, [*further, "--start", str(tmp_path / "model")]).exit_code
    first, second = (Bundle.open(tmp_path / name) for name in ("model", "next"))
    assert second.manifest.training.earlier.command == first.manifest.training.command
    weights = (next(load_network(one).trunk.parameters()).flatten() for one in (first, second))
    assert 0.99 < torch.cosine_similarity(*weights, dim=0) < 1
    assert (
        "another network"
        in CliRunner()
        .invoke(app, [*arguments[:3], str(tmp_path / "no"), "--start", str(tmp_path / "model")])
        .output
    )

    (tmp_path / "model.checkpoint").unlink()
    assert "already holds a model" in CliRunner().invoke(app, arguments).output
