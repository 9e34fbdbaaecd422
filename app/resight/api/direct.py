"""Routes whose arguments are made by hand, as FastAPI's solver takes a tenth of a vector search."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from resight.api.access import BEARER, admit
from resight.api.bodies import read_body
from resight.domain.priority import urgent


class DirectRoute(APIRoute):
    """For an endpoint of `(service, actor, name, body)` that returns its response model.

    Its signature still gives the API reference.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        def answer(*arguments: Any) -> Response:
            content = self.endpoint(*arguments).model_dump_json()
            return Response(content, media_type="application/json")

        async def handle(request: Request) -> Response:
            service, name = request.app.state.service, request.path_params["name"]
            threads = request.app.state.direct_threads
            actor = await admit(request, service, await BEARER(request))
            async with read_body(request, None) as body:
                call = partial(copy_context().run, answer, service, actor, name, body)
                # Pictures spend their time in the worker.
                with contextlib.nullcontext() if body.is_form else urgent():
                    return await asyncio.get_running_loop().run_in_executor(threads, call)

        return handle
