"""The Compose file's own commands and settings, as plain processes that are killed under load."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.calls import Gallery, connect, eventually, ok
from tests.files import clip, crops, scene
from tests.servers import RESIGHT, Process, Replica
from tests.traffic import Traffic

ROOT = Path(__file__).parents[2]
SECRETS = {"RESIGHT_API_KEY": "the-key", "POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two"}


def configured(**secrets):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed: see .ci/run")
    command = [
        "docker-compose",
        "--env-file",
        os.devnull,
        "--profile=gpu",
        "config",
        "--format=json",
    ]
    environment = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(configured(**SECRETS).stdout)["services"]


@pytest.fixture(scope="module")
def site(services, engines, tmp_path_factory):
    folder, real = tmp_path_factory.mktemp("compose"), engines.new_site()
    hosts = {
        "postgresql://resight:one@postgres:5432/resight": real["RESIGHT_DATABASE_URL"],
        "redis://:two@redis:6379/0": real["RESIGHT_BROKER_URL"],
    }

    def settings(name):
        given = services[name]["environment"].items()
        volume = {"RESIGHT_DATA_DIR": str(folder / "data")}
        return {key: hosts.get(value, value) for key, value in given} | volume

    def succeeds(name, arguments):
        return not subprocess.run(
            [*RESIGHT, *arguments], env=os.environ | settings(name)
        ).returncode

    def healthy():
        return succeeds("worker", services["worker"]["healthcheck"]["test"][2:])

    assert succeeds("migrate", services["migrate"]["command"])
    assert (services["api"]["command"], healthy()) == (["serve"], False)
    replicas = [Replica(folder / name, settings("api")) for name in ("one", "two")]
    command = [*RESIGHT, *services["worker"]["command"]]
    worker = Process(command, folder / "worker.log", healthy, settings("worker"))
    with contextlib.ExitStack() as running:
        for one in (*replicas, worker):
            running.callback(one.start().kill)
        for one in (*replicas, worker):
            one.wait_ready()
        parts = {"worker": worker, "replica": replicas[0], **vars(engines)}
        yield SimpleNamespace(**parts, replicas=replicas, url=replicas[0].url, key="the-key")


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    result = configured(**{name: value for name, value in SECRETS.items() if name != secret})
    assert (result.returncode != 0, secret in result.stderr) == (True, True)


def test_only_the_api_is_published_and_each_image_is_a_target_of_the_dockerfile(services):
    assert [name for name, one in services.items() if "ports" in one] == ["api"]
    assert services["api"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert services["gpu-worker"]["profiles"] == ["gpu"]
    assert services["api"]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
    for one in services.values():
        if "build" in one:
            assert f" AS {one['build']['target']}\n" in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize(
    ("victim", "errors"),
    [
        ("worker", {"worker_down"}),
        ("replica", {"no answer"}),
        ("redis", {"worker_down"}),
        ("postgres", {"storage_unavailable"}),
    ],
)
def test_a_kill_under_load_loses_nothing_and_ends_in_recovery(site, victim, errors):
    def serves_more():
        before = traffic.answers["ok"]
        eventually(lambda: traffic.answers["ok"] > before + 20, 120)

    with connect(site) as http:
        gallery, process = Gallery(http), getattr(site, victim)
        with Traffic(gallery, clients=4) as traffic:
            serves_more()
            pictures, tracks = scene()
            jobs = [ok(gallery.start_enrolling(crops(n), id=f"job-{n}"), 202) for n in range(6)]
            jobs.append(ok(gallery.send_video(clip(pictures), tracks, id="video"), 202))
            process.kill()
            eventually(lambda: errors & set(traffic.answers))
            process.start().wait_ready()
            for replica in site.replicas:
                replica.wait_ready()
            serves_more()
        assert set(traffic.answers) == {"ok", *errors}
        for job in jobs:
            traffic.promised |= {one["id"]: True for one in gallery.result_of(job)["tracklets"]}
        assert traffic.broken_promises() == set()
        assert set(traffic.promised.values()) == {True, False}
