import functools
import hashlib
import http.server
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from resight.bundles.bundle import Bundle, write_bundle
from resight.cli.main import app
from resight.descriptors.extractor import Extractor
from resight.domain.settings import Settings
from resight.store.library import Library
from tests.calls import Gallery, ok, refused
from tests.files import crops


def models(*arguments, status=0, **environment):
    result = CliRunner().invoke(
        app,
        ["models", *map(str, arguments)],
        env={"COLUMNS": "300"} | environment,
        catch_exceptions=False,
    )
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """An ONNX network whose embedding is the mean colour of each of eight stripes."""
    path = tmp_path_factory.mktemp("onnx") / "stripes.onnx"
    stripes = torch.nn.Sequential(torch.nn.AvgPool2d((8, 32)), torch.nn.Flatten())
    with pytest.warns(DeprecationWarning):  # noqa: PT030
        torch.onnx.export(stripes, (torch.zeros(1, 3, 64, 32),), path, dynamo=False)
    return path


@pytest.fixture(scope="module")
def stripes(network, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrapped") / "stripes"
    models("wrap", network, "--out", folder, "--pixels", "imagenet", "--height", 64, "--width", 32)
    assert "Installed stripes@" in models("install", folder, **server.settings)
    return Bundle.open(folder)


def test_a_wrapped_network_gets_the_pixels_that_it_expects(network, tmp_path):
    options = ["--pixels", "raw", "--colour-order", "BGR", "--height", 64, "--width", 32]
    models("wrap", network, "--out", tmp_path, *options)
    maps = Extractor.load(Bundle.open(tmp_path), Settings()).feature_maps(
        [np.full((9, 9, 3), [10, 20, 30], np.uint8)]
    )
    np.testing.assert_allclose(maps.reshape(3, 8).cpu(), [[30] * 8, [20] * 8, [10] * 8], rtol=1e-4)
    assert "already holds a model" in models("wrap", network, "--out", tmp_path, *options, status=1)
    assert "[1, 3, 256, 128]" in models(
        "wrap", network, "--out", tmp_path / "x", "--pixels", "raw", status=1
    )
    assert "is sound" in models("check", tmp_path)
    (tmp_path / "network.onnx").write_bytes(b"changed")
    assert "checksum" in models("install", tmp_path, status=1)
    assert models("list").count("@") == 1


def test_installing_again_mends_a_damaged_copy(stripes, tmp_path):
    library = Library.of(Settings(data_dir=tmp_path))
    (library.install(stripes).folder / "network.onnx").write_bytes(b"damaged")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/manifest.json").write_text("{")
    library.install(stripes)
    assert library.find("stripes").files() == stripes.files()


def test_a_model_that_comes_with_an_import_does_not_take_over_its_name(stripes, tmp_path):
    changed = stripes.manifest.model_copy(update={"descriptors": {"walking-cycle": {"trunk": 2.0}}})
    other, library = (
        write_bundle(tmp_path / "other", changed, stripes.files()),
        Library.of(Settings(data_dir=tmp_path)),
    )
    library.install(stripes)
    library.install(other, imported=True)
    assert library.find("stripes").manifest == stripes.manifest
    library.install(other)
    assert library.find("stripes").manifest == changed


def test_an_installed_model_serves_beside_the_default(http, stripes):
    listed = {one["id"]: one["default"] for one in ok(http.get("/v1/models"))["items"]}
    assert listed == {Bundle.open().manifest.id: True, stripes.manifest.id: False}
    gallery = Gallery(http, model="stripes")
    for person in range(3):
        gallery.enrol(crops(person, frames=12), id=str(person))
    assert (gallery.get()["dimensions"], next(iter(gallery.search(crops(1, frames=12))))) == (
        24,
        "1",
    )
    refused(
        gallery.call("POST", "/rebuild", json={"descriptor": "ffn-lomo"}),
        422,
        "invalid_field",
        "stripes",
    )
    refused(http.post("/v1/galleries", json={"name": "x", "model": "../x"}), 404, "model_not_found")


def test_a_bundle_is_installed_from_a_hub_repository(stripes, tmp_path):
    class Hub(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(path.removeprefix("/maker/stripes/resolve/main"))

        def end_headers(self):
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", f'"{hashlib.sha1(self.path.encode()).hexdigest()}"')
            super().end_headers()

    handler = functools.partial(Hub, directory=stripes.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "*"}
        settings |= {"HF_HOME": str(tmp_path), "HF_TOKEN": "", "RESIGHT_DATA_DIR": str(tmp_path)}
        command = [sys.executable, "-m", "resight", "models", "install", "maker/stripes"]
        subprocess.run(command, env=os.environ | settings, check=True)
        hub.shutdown()
    assert (
        Bundle.open(tmp_path / "models" / stripes.manifest.content_hash).manifest
        == stripes.manifest
    )


def test_a_gallery_changes_model_while_it_is_used_and_rolls_back(gallery, stripes):
    refused(gallery.call("POST", "/rollback"), 409, "nothing_to_roll_back")
    ok(gallery.upload("/images", [crops(person)[0] for person in range(60)], id="p"))
    gallery.enrol(crops(70, frames=12), id="long")
    old, expected = gallery.get(), {f"p-{n}" for n in range(60)} | {"long"}

    def use(n):
        gallery.enrol(crops(100 + n), id=f"new-{n}")
        ok(gallery.call("DELETE", f"/tracklets/p-{n}"))
        ok(gallery.upload("/tracklets/long/frames", crops(70, seed=n + 1)))
        assert next(iter(gallery.search(crops(100 + n)))) == f"new-{n}"

    for first, path, body in ((0, "/rebuild", {"model": "stripes"}), (8, "/rollback", None)):
        with ThreadPoolExecutor(3) as pool:
            using = pool.map(use, numbers := range(first, first + 8))
            result = gallery.result_of(ok(gallery.call("POST", path, json=body), 202))
            list(using)
        if body:  # a retry must leave the rollback as it is
            gallery.result_of(ok(gallery.call("POST", path, json=body), 202))
        expected = (expected | {f"new-{n}" for n in numbers}) - {f"p-{n}" for n in numbers}
        assert (
            result["model"]
            == gallery.get()["model"]
            == (old["model"] if first else stripes.manifest.id)
        )
        found = gallery.search(crops(30), k=1000)
        assert (set(found), next(iter(found))) == (expected, "p-30")
        assert next(iter(gallery.search(crops(70, frames=12)))) == "long"
    assert found["p-30"] < 0.01  # its first descriptors, not ones from the kept JPEG
    assert gallery.get()["projection"] == old["projection"]


def test_without_kept_frames_no_other_network_can_take_over(http, plane):
    gallery = Gallery(http, keep_frames=False)
    gallery.enrol(crops(0), id="a")
    refused(
        gallery.call("POST", "/rebuild", json={"descriptor": "walking-cycle"}),
        409,
        "no_kept_frames",
    )
    assert gallery.result_of(ok(gallery.call("POST", "/rebuild"), 202))["generation"] == 1
    assert gallery.search(crops(0))["a"] < 0.01
    refused(plane.call("POST", "/rebuild"), 422, "wrong_descriptor")
