"""Health checks, which need no key."""

from fastapi import APIRouter

from resight.api.dependencies import ServiceDep
from resight.domain.errors import UnavailableError

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
async def is_ready(service: ServiceDep) -> dict[str, str]:
    """Whether a search would be answered now."""
    if not service.worker.ready:
        raise UnavailableError("worker_down", "the worker is starting")
    return {"status": "ready"}
