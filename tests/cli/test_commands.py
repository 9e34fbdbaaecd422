import json
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.calls import ok
from tests.files import crops, npz


@pytest.fixture
def walks(tmp_path):
    for person in range(2):
        (tmp_path / str(person)).mkdir()
        for name, content in crops(person, frames=12):
            (tmp_path / str(person) / name).write_bytes(content)
    return tmp_path


def test_enrol_then_search_as_a_table_and_as_json(resight, walks):
    resight(
        "enroll",
        walks / "0",
        "-g",
        "made-by-cli",
        "--id",
        "a",
        "--identity",
        "[red]visitor-4",
        "--camera",
        "gate",
    )
    resight("enroll", walks / "1", "-g", "made-by-cli", "--id", "b", "--camera", "hall")
    heading, first, _, decision = resight("search", walks / "0", "-g", "made-by-cli").splitlines()
    assert (heading.split()[0], first.split()) == (
        "Rank",
        ["1", "0.000", "1.00", "a", "[red]visitor-4", "gate", "-"],
    )
    assert decision == "Decision: match"
    shell_order = sorted((walks / "1").iterdir())
    (match,) = json.loads(
        resight("search", *shell_order, "-g", "made-by-cli", "--cameras", "hall", "--json")
    )["matches"]
    assert (match["tracklet_id"], match["distance"] < 1e-3) == ("b", True)
    assert " b " in resight("search", "--tracklet", "a", "-g", "made-by-cli")
    assert "Not applied: " in resight("adapt", "-g", "made-by-cli")
    assert "12 tracklets" in resight("enroll", walks / "0", "--stills", "-g", "made-by-cli")


def test_an_npz_goes_to_an_external_gallery(resight, plane, tmp_path):
    (tmp_path / "v.npz").write_bytes(npz(vectors=np.eye(2), counts=[1, 1], ids=["a", "b"]))
    resight("enroll", tmp_path / "v.npz", "-g", plane.name)
    assert plane.search(vectors=[[0, 1]], k=1) == {"b": 0}
    assert "--dimensions" in resight("enroll", tmp_path / "v.npz", "-g", "new-npz", status=1)
    assert "2 tracklets" in resight(
        "enroll", tmp_path / "v.npz", "-g", "new-npz", "--dimensions", 2
    )


def test_failures_are_one_clear_line(resight, walks, gallery):
    (walks / "0/notes.txt").write_text("hello")
    assert "notes.txt: not a picture" in resight(
        "enroll", walks / "0/notes.txt", "-g", gallery.name, status=1
    )
    assert "holds no files" in resight("search", walks, status=1)
    assert "--video and --tracks" in resight("enroll", "--video", walks, status=2)
    assert "not JSON" in resight("enroll", walks, "--metadata", "{", status=2)
    assert "four numbers" in resight("search", walks / "1", "--box", "1,2,3", status=2)
    assert "Did you mean 'search'" in resight("serch", status=2)
    assert "each folder" in resight("enroll", walks / "0", walks / "1", status=1)
    assert "no gallery named 'absent'" in resight("search", walks / "1", "-g", "absent", status=1)
    assert "key is not valid" in resight("search", walks / "1", status=1, RESIGHT_API_KEY="wrong")
    assert "no API key" in resight("search", walks / "1", status=1, RESIGHT_API_KEY="")
    assert "RESIGHT_RUNTIME" in resight("search", walks / "1", status=1, RESIGHT_RUNTIME="fast")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "start `resight serve`" in resight("search", walks / "1", status=1, RESIGHT_URL=url)


def test_the_demo_finds_its_figures_and_leaves_nothing_behind(resight, http, tmp_path):
    assert "3 of 3 figures" in resight("demo", "--people", 3, "--save", tmp_path)
    assert len(list(tmp_path.glob("crops/figure-*/*/*.jpg"))) == 3 * 2 * 65
    names = [gallery["name"] for gallery in ok(http.get("/v1/galleries?limit=1000"))["items"]]
    assert not any(name.startswith("demo") for name in names)


def test_the_demo_needs_no_running_server(resight):
    assert "2 of 2 figures" in resight("demo", "--people", 2, RESIGHT_API_KEY="")


def without_extras(*arguments):
    hidden = ["numpy", "torch", "faiss", "fastapi", "uvicorn", "PIL", "cv2", "sqlalchemy", "scipy"]
    code = f"import sys; sys.modules.update(dict.fromkeys({hidden})); import resight.__main__"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_the_base_install_has_help_and_names_the_extra_that_a_command_lacks():
    assert "evaluate" in without_extras("--help").stdout
    assert "no API key" in without_extras("search", "--tracklet", "a").stderr
    for command, extra in (
        (["serve"], "server"),
        (["demo"], "server"),
        (["train", "."], "train"),
        (["evaluate", "."], "train"),
    ):
        assert f"pip install '.[{extra}]'" in without_extras(*command).stderr


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        (["--help"], {"httpx", "pydantic"}),
        (["search", "--tracklet", "a"], {"rich.console", "click", "pygments"}),
    ],
)
def test_commands_load_nothing_heavy(command, unneeded):
    line = [sys.executable, "-X", "importtime", "-m", "resight", *command]
    log = subprocess.run(line, capture_output=True, text=True).stderr
    loaded = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "faiss", "numpy", "PIL", "fastapi", "sqlalchemy", *unneeded}
