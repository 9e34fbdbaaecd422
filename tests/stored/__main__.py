import json
import sys
import tempfile
import zipfile
from pathlib import Path

import torch

from resight.bundles.architecture import Architecture
from resight.client.local import local_server
from resight.training.wrap import wrap
from tests.calls import Gallery, connect, new_key, ok
from tests.files import crops
from tests.stored import PICTURES, VECTORS, contents


def small_model(folder):
    """The mean colours of eight stripes: the shipped model would make the fixture 70 MB."""
    stripes = torch.nn.Sequential(torch.nn.AvgPool2d((8, 32)), torch.nn.Flatten())
    torch.onnx.export(stripes, (torch.zeros(1, 3, 64, 32),), folder / "net.onnx", dynamo=False)
    return wrap(
        folder / "net.onnx", Architecture(trunk="onnx", height=64, width=32), folder / "stripes"
    )


def fill(http):
    ok(http.post("/v1/galleries", json={"name": PICTURES, "false_match_rate": 0.02}))
    ok(
        http.post(
            "/v1/galleries", json={"name": VECTORS, "descriptor": "external", "dimensions": 2}
        )
    )
    pictures, vectors = Gallery(http, PICTURES), Gallery(http, VECTORS)
    ok(pictures.upload("/images", [crops(n)[0] for n in range(30)], id="still", camera="gate"))
    labels = {
        "identity": "visitör/4",
        "observed_at": "2027-01-02T09:30:00Z",
        "metadata": '{"a": [1]}',
    }
    pictures.result_of(ok(pictures.start_enrolling(crops(3, 1, 40), id="walk", **labels)))
    pictures.enrol(crops(0), id="erased")
    ok(pictures.call("DELETE", "/tracklets/erased"))
    ok(vectors.add({"near": [[3, 4]], "far": [[6, 8], [8, 6]]}, cameras=["gate", None]))
    return new_key(http, "admin", galleries=[PICTURES, VECTORS])["key"]


with tempfile.TemporaryDirectory() as scratch:
    folder, target = Path(scratch), Path(__file__).with_name(sys.argv[1])
    with local_server(folder, RESIGHT_MODEL=str(small_model(folder).folder)) as server:
        with connect(server) as http:
            key = fill(http)
        with connect(server, key) as http:
            expected = {"key": key, "contents": contents(http)}
    with zipfile.ZipFile(f"{target}.zip", "x", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted((folder / "data").rglob("*")):
            archive.write(path, path.relative_to(folder / "data"))
    Path(f"{target}.json").write_text(json.dumps(expected) + "\n")
