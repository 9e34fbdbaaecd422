import pytest

from resight.client import Client
from tests.client.scenes import write_sequence


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, server.key) as opened:
        yield opened


@pytest.fixture
def sequence(tmp_path):
    return write_sequence(tmp_path)
