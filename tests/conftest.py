import os
import secrets
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.calls import Gallery, connect
from tests.servers import Cluster, Engines, Replica, missing_programs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers or other slow fixtures stay in one process."""
    groups = {"api": "api", "cli": "api", "client": "api", "console": "api", "store": "operations"}
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(groups.get(folder, folder)))


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """Return a function that gives the folder of a named benchmark, or skips the test."""
    unpacked = tmp_path_factory.mktemp("real-data")

    def folder(name):
        source = os.environ.get("RESIGHT_TEST_DATA")
        if not source:
            pytest.skip("RESIGHT_TEST_DATA is not set, and this test needs real benchmark data")
        if (Path(source) / name).is_dir():
            return Path(source) / name
        if not (unpacked / name).exists():
            with tarfile.open(Path(source) / f"{name}.tar.gz") as archive:
                archive.extractall(unpacked, filter="data")
        return unpacked / name

    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_settings(tmp_path_factory):
    """No test reads or writes the settings, data or cache of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("RESIGHT_", "AWS_")) and not name.startswith("RESIGHT_TEST_"):
                patch.delenv(name)
        patch.setenv("RESIGHT_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("RESIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    replica = Replica(tmp_path_factory.mktemp("server"), {"RESIGHT_API_KEY": secrets.token_hex()})
    try:
        yield replica.start().wait_ready()
    finally:
        replica.kill()


@pytest.fixture(scope="session")
def engines():
    if missing := missing_programs():
        pytest.skip(f"the distributed set-up needs {', '.join(missing)}: see .ci/run")
    with Engines() as started:
        yield started


@pytest.fixture(scope="session")
def distributed(engines, tmp_path_factory):
    with Cluster(engines, tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def server(embedded):
    return embedded


@pytest.fixture(scope="session")
def http(server):
    with connect(server) as client:
        yield client


@pytest.fixture
def gallery(http):
    return Gallery(http)


@pytest.fixture
def plane(http):
    """An external gallery of two dimensions, where distances can be worked by hand."""
    return Gallery(http, descriptor="external", dimensions=2)
