"""The client: every call of the API, on one pool of connections."""

from typing import Self

import httpx

from resight.client.connection import Connection
from resight.client.enrolling import Enrolling
from resight.client.galleries import Galleries
from resight.client.operations import Operations
from resight.client.searching import Searching
from resight.client.tracklets import Tracklets
from resight.domain.errors import UnauthorizedError
from resight.domain.settings import Settings


class Client(Galleries, Enrolling, Searching, Tracklets, Operations):
    """Calls to a Resight server. Threads may share one. A failure is a `ResightError`.

    `url` defaults to RESIGHT_URL, and `key` to RESIGHT_API_KEY or else the key that a server on
    this machine made. `timeout` is the seconds of silence after which an attempt is given up.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retries: int = 5,
        timeout: float | None = 900,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if not (url and key):
            settings = Settings.from_environment()
            url, key = url or settings.url, settings.key() if key is None else key
            if not key:
                detail = (
                    f"no API key in {settings.key_file}: start `resight serve`, "
                    "or set RESIGHT_API_KEY"
                )
                raise UnauthorizedError("no_key", detail)
        self._connection = Connection(url, key.strip(), retries, timeout, transport)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
