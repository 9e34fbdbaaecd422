"""Health checks, which need no key, and metrics, which do."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from resight.api.dependencies import ServiceDep
from resight.services import health

router = APIRouter(tags=["health"])
guarded = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
def is_ready(service: ServiceDep) -> dict[str, str]:
    """Whether a search would be answered now."""
    health.require_ready(service)
    return {"status": "ready"}


@guarded.get("/metrics", response_class=PlainTextResponse)
def read_metrics(service: ServiceDep, request: Request) -> bytes:
    """This replica's, for Prometheus."""
    return health.metrics(service, request.app.state.held_bytes)
