"""Every test here that takes a server runs against both set-ups."""

import pytest

from tests.calls import connect


@pytest.fixture(scope="module", params=["embedded", "distributed"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def http(server):
    with connect(server) as client:
        yield client
