"""Generated requests, mutated files and a full disk, on a server with capped memory.

RESIGHT_TEST_EFFORT=20 makes the fuzzing twenty times as long.
"""

import os
import random
import secrets
import subprocess
import sys
from collections import Counter

import numpy as np
import psutil
import pytest

from resight.media.figures import walk
from tests.calls import connect, eventually, ok, refused
from tests.files import clip, crops, npz, saved, scene, zipped
from tests.servers import Replica

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limits")

EFFORT = int(os.environ.get("RESIGHT_TEST_EFFORT", 1))
HEADROOM = 2**30
FIGURES = walk(0, frames=6)
SEEDS = {
    **{kind: saved(FIGURES[0], kind) for kind in ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP")},
    "zip": zipped(crops(0, frames=2)),
    "mp4": clip(FIGURES),
    "mkv": clip(FIGURES, "matroska"),
    "avi": clip(FIGURES, "avi", "mpeg4"),
    "npz": npz(vectors=np.ones((3, 2), np.float32), counts=[2, 1], cameras=["a", "b"]),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    replica = Replica(tmp_path_factory.mktemp("capped"), {"RESIGHT_API_KEY": secrets.token_hex()})
    try:
        for process in family(replica.start().wait_ready()):
            process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM,) * 2)
        yield replica
    finally:
        replica.kill()


@pytest.fixture(scope="module")
def http(server):
    with connect(server) as client:
        client.timeout = 60
        yield client


def family(server):
    return [parent := psutil.Process(server.process.pid), *parent.children()]


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 2, 8])):
        # Headers and directories sit at the ends, and hold the sizes.
        span = min(len(content), chance.choice([64, 400, len(content)]))
        at = chance.choice([offset := chance.randrange(span), len(content) - 1 - offset])
        word = chance.choice([b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\x7f\xff", chance.randbytes(1)])
        content[at : at + chance.choice([len(word), len(word), len(word), 0, 40])] = word
    return bytes(content[: chance.randrange(len(content))] if chance.random() < 0.1 else content)


@pytest.mark.parametrize("kind", SEEDS)
def test_a_mutated_file_is_read_or_refused(server, gallery, plane, kind):
    chance, before, statuses = random.Random(kind), family(server), Counter()
    for _ in range(25 * EFFORT):
        files = [("mutant", mutated(SEEDS[kind], chance))]
        answer = (
            plane.upload("/vectors", files) if kind == "npz" else gallery.upload("/search", files)
        )
        assert answer.status_code in (200, 201, 413, 422), answer.text
        statuses[answer.status_code] += 1
    assert (statuses[422] > 0, family(server)) == (True, before)


def test_mutated_footage_and_tracks_end_their_job(gallery):
    chance, (pictures, tracks) = random.Random(0), scene()
    footage = [
        clip(pictures),
        zipped((f"{n}.jpg", saved(one, "JPEG")) for n, one in enumerate(pictures)),
    ]
    for number in range(4 * EFFORT):
        whole = footage[number // 2 % 2]
        pair = (mutated(whole, chance), tracks) if number % 2 else (whole, mutated(tracks, chance))
        if (answer := gallery.send_video(*pair)).status_code not in (413, 422):
            job = gallery.end_of(ok(answer, 202))
            assert job["state"] == "succeeded" or job["error"]["code"] != "internal_error"
            assert job["attempts"] == 1


def test_generated_requests_get_no_server_error(server, gallery, plane, tmp_path):
    gallery.enrol(crops(0), id="t", identity="i")
    ok(plane.add({"t": [[0, 1]]}, identities=["i"]))
    (tmp_path / "schemathesis.toml").write_text(f"""
        [dictionaries.galleries]
        values = ["{gallery.name}", "{plane.name}"]
        [parameters]
        "path.name" = {{ dictionary = "galleries", probability = 0.9 }}
        [[operations]]
        include-operation-id = "erase_gallery"
        parameters = {{ "path.name" = "none" }}
    """)
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["-H", f"Authorization: Bearer {server.key}", "--checks", checks, "--seed", "0"]
    command += ["--phases", "examples,fuzzing" + ",coverage" * (EFFORT > 1)]
    command += ["--max-examples", str(5 * EFFORT), "--request-timeout", "60"]
    command += ["--suppress-health-check", "all", "--generation-database", "none"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]


def test_a_full_disk_refuses_writes_goes_on_searching_and_recovers(server, gallery):
    gallery.enrol(crops(0), id="before")
    api, (pictures, tracks) = family(server)[0], scene()
    api.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    try:
        for answer in (
            gallery.upload("/tracklets", crops(1), id="during"),
            gallery.start_enrolling(crops(1), id="during"),
            gallery.send_video(clip(pictures), tracks),
            gallery.call("GET", "/export"),
        ):
            refused(answer, 503, "storage_unavailable")
        assert list(gallery.search(crops(1))) == ["before"]
    finally:
        api.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    gallery.enrol(crops(1), id="during")
    assert gallery.ids() == ["before", "during"]
    eventually(lambda: gallery.audit(action="search"))
