"""One request to a server: sent, sent again where that is safe, and its failure explained."""

import random
import ssl
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from resight.domain.errors import InvalidInputError, ResightError, UnavailableError, error_of

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 60.0
"""A server that asks for more is not waited for."""
_BUSY = (429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Connection:
    def __init__(
        self,
        url: str,
        key: str,
        retries: int,
        timeout: float | None,
        transport: httpx.BaseTransport | None,
    ) -> None:
        address = _address(url)
        if not (key.isascii() and key.isprintable()):
            raise InvalidInputError("bad_setting", "an API key is one line of ASCII text")
        self._retries, self._has_answered = retries, False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(timeout, connect=10),
            # An idle connection is dropped before the server drops it, perhaps under a request.
            limits=httpx.Limits(max_connections=None, keepalive_expiry=3),
            # A proxy from the environment must not be handed pictures meant for this machine.
            trust_env=address.host not in ("127.0.0.1", "::1", "localhost"),
            # Plain HTTP has no use for the certificates, which are slow to load.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            transport=transport,
        )

    def close(self) -> None:
        self._http.close()

    def succeeds(self, path: str) -> bool:
        try:
            return self._http.get(path, timeout=2).is_success
        except httpx.TransportError:
            return False

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool,
        done_if: str | None = None,
        streamed: bool = False,
        read: Callable[[httpx.Response], object] = httpx.Response.read,
        **parts: Any,
    ) -> httpx.Response:
        """Return the successful answer, after `read` has taken its body.

        A call that is not `repeatable` is sent again only if it surely did nothing. `done_if` is
        the code of a refusal that means success, when an earlier attempt may have got through.
        """
        request = self._http.build_request(method, path, **parts)
        if not streamed:  # part by part, each crop would cost three writes to the socket
            request.read()
        attempt, in_doubt = 0, False
        while True:
            pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.5, 1)
            try:
                response = self._exchange(request, read)
            except httpx.TransportError as failure:
                did_nothing = isinstance(failure, _NEVER_SENT)
                error = self._no_answer(failure, did_nothing)
                # Where nothing has ever answered, the address is more likely wrong than busy.
                passing = self._has_answered or not did_nothing
            else:
                if response.is_success:
                    return response
                error = _refusal(response)
                if in_doubt and error.code == done_if:
                    return response
                did_nothing = response.status_code == 429 or error.code == "overloaded"
                passing, pause = response.status_code in _BUSY, max(pause, _asked_pause(response))
            safe = repeatable or did_nothing
            if not (passing and safe and attempt < self._retries and pause <= LONGEST_PAUSE):
                raise error
            attempt, in_doubt = attempt + 1, in_doubt or not did_nothing
            time.sleep(pause)

    def _exchange(
        self, request: httpx.Request, read: Callable[[httpx.Response], object]
    ) -> httpx.Response:
        response = self._http.send(request, stream=True)
        self._has_answered = True
        try:
            (read if response.is_success else httpx.Response.read)(response)
        finally:
            response.close()
        return response

    def _no_answer(self, failure: httpx.TransportError, did_nothing: bool) -> ResightError:
        advice = (
            "start `resight serve`, or set RESIGHT_URL to where it runs"
            if did_nothing
            else "the call may or may not have taken effect"
        )
        cause = str(failure) or type(failure).__name__
        where = self._http.base_url.copy_with(userinfo=b"")
        return UnavailableError("no_answer", f"no answer from {where} ({cause}): {advice}")


def unexpected(response: httpx.Response) -> str:
    where = response.url.copy_with(userinfo=b"")
    return f"{where} answered {response.status_code}, and not as Resight does"


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        detail = f"{url!r} is not a server's address, such as http://127.0.0.1:8000"
        raise InvalidInputError("bad_setting", detail)
    return address


def _refusal(response: httpx.Response) -> ResightError:
    try:
        problem = response.json()
        code, detail = problem["code"], problem["detail"]
    except (ValueError, LookupError, TypeError):  # a proxy's page, or another service
        code, detail = "unexpected_answer", unexpected(response)
    status = response.status_code
    error = error_of(UnavailableError.status if status in _BUSY else status, code, detail)
    error.status = status
    return error


def _asked_pause(response: httpx.Response) -> float:
    """Retry-After is seconds or a date."""
    asked = response.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    date = parsedate_tz(asked)
    return mktime_tz(date) - time.time() if date else 0
