"""What surrounds every request: its id, a bound on how many are open, its log line, its timing."""

import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resight.api.problems import problem_of
from resight.domain import limits
from resight.domain.errors import ResightError, UnavailableError
from resight.domain.logs import request_id
from resight.services.metrics import Metrics, stage_seconds

log = logging.getLogger("resight.requests")

_GIVEN_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_HEALTH = ("/healthz", "/readyz")
_NO_SNIFF = (b"x-content-type-options", b"nosniff")


class Envelope:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics, self._open = app, metrics, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        request_id.set(own_id := given if _GIVEN_ID.fullmatch(given) else secrets.token_hex(8))
        stage_seconds.set(stages := dict[str, float]())
        started, status = time.perf_counter(), 0

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], [(b"x-request-id", own_id.encode()), _NO_SNIFF]
                if scope["path"].startswith("/v1/"):
                    headers.append((b"cache-control", b"no-store"))
                if stages:
                    timings = [f"{name};dur={1e3 * spent:.2f}" for name, spent in stages.items()]
                    headers.append((b"server-timing", ", ".join(timings).encode()))
                message["headers"] = [*message["headers"], *headers]
            await send(message)

        self._open += 1
        try:
            if self._open > limits.OPEN_REQUESTS and scope["path"] not in _HEALTH:
                busy = UnavailableError("overloaded", "too many requests at once; try again")
                await problem_of(busy)(scope, receive, stamped)
            else:
                await self._app(scope, receive, stamped)
        except Exception:
            log.exception("the request failed")
            if not status:
                failure = ResightError(
                    "internal_error", "the service failed; its log has the cause"
                )
                await problem_of(failure)(scope, receive, stamped)
        finally:
            self._open -= 1
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's name. The path holds names that an erasure could not reach in a log."""
        operation = getattr(scope.get("route"), "name", "other")
        self._metrics.requests.labels(operation, str(status)).observe(seconds)
        fields = {
            "operation": operation,
            "status": status,
            "ms": round(1e3 * seconds, 1),
            "key_id": scope.get("state", {}).get("key_id"),
        }
        level = logging.DEBUG if scope["path"] in _HEALTH else logging.INFO
        log.log(level, "%s %d", operation, status, extra={"fields": fields})
