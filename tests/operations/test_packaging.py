import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.calls import Gallery, connect
from tests.files import crops

ROOT = Path(__file__).parents[2]


def test_the_wheel_serves_from_outside_the_checkout(own_server, tmp_path):
    pip, site = [sys.executable, "-m", "pip", "-q"], tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("resight-*.whl")
    subprocess.run([*pip, "install", *offline, "--no-compile", "--target", site, wheel], check=True)

    own_server.environment["PYTHONPATH"] = str(site)
    places = (
        "from resight.domain.resources import *; print(shipped('models'), shipped('migrations'))"
    )
    found = subprocess.check_output(
        [sys.executable, "-c", places], env=os.environ | own_server.environment, cwd=tmp_path
    )
    assert found.decode().split() == [f"{site}/resight/models", f"{site}/resight/migrations"]
    with connect(own_server.start().wait_ready()) as http:
        (gallery := Gallery(http)).enrol(crops(0), id="t")
        assert list(gallery.search(crops(0, camera=1))) == ["t"]
    assert "Resight" in httpx.get(own_server.url, trust_env=False).text
    console = "resight/api/console"
    assert files(site / console) == files(ROOT / "app" / console)


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}
