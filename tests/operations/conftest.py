import secrets

import pytest

from tests.servers import Replica


@pytest.fixture
def own_server(tmp_path):
    """One that a test may stop, kill and start again. It has not been started."""
    replica = Replica(tmp_path, {"RESIGHT_API_KEY": secrets.token_hex()})
    yield replica
    replica.kill()
