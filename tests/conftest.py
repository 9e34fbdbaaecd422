import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
