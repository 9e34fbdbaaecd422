"""The FastAPI application around a running service."""

import contextlib
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import cast

import anyio.to_thread
from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline

from resight.api import problems
from resight.api.access import RULES, admit
from resight.api.envelope import Envelope
from resight.api.routes import (
    audit,
    builds,
    console,
    enrol,
    galleries,
    health,
    identities,
    jobs,
    keys,
    search,
    tracklets,
    transfer,
)
from resight.domain import limits
from resight.services.service import Service
from resight.worker.messages import IN_FLIGHT, WAITING

DESCRIPTION = (
    "Enrol tracklets or stills of people in a gallery, and search it with a probe. Matches rest on "
    "clothing and build: they are leads for a person to review, never proof of who someone is."
)


def create_app(service: Service) -> FastAPI:
    # The docs page is served from here rather than from a CDN, and nothing is reported anywhere.
    app = FastAPIOffline(
        redoc_url=None,
        title="Resight",
        version=version("resight"),
        description=DESCRIPTION,
        lifespan=_lifespan,
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,  # or erasing ".../tracklets/" + "" would be sent somewhere else
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    app.state.held_bytes = 0
    problems.install(app)
    app.add_middleware(Envelope, metrics=service.metrics)
    for module in (
        search,
        galleries,
        enrol,
        tracklets,
        identities,
        builds,
        jobs,
        transfer,
        keys,
        audit,
    ):
        _guard(app, module.router, "/v1")
    _guard(app, health.guarded, "")
    app.include_router(health.router)
    app.include_router(console.router)
    return app


def _guard(app: FastAPI, router: APIRouter, prefix: str) -> None:
    for route in cast(list[APIRoute], router.routes):
        route.description += f"\n\nIt needs {RULES[route.name]}."
    app.include_router(router, prefix=prefix, dependencies=[Depends(admit)])


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    # A request holds a thread while it waits for a worker or to write. Others must find one.
    threads = 2 * (WAITING + IN_FLIGHT) + limits.WAITING_WRITES + 48
    anyio.to_thread.current_default_thread_limiter().total_tokens = threads
    app.state.direct_threads = ThreadPoolExecutor(threads, "direct")  # quicker to reach than those
    yield
    app.state.direct_threads.shutdown(wait=False)
