"""Every failure as application/problem+json."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from resight.api.responses import Problem
from resight.domain.errors import InvalidInputError, ResightError

MEDIA_TYPE = "application/problem+json"
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status, description in (("4XX", "The request is at fault"), ("5XX", "Try again later"))
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def invalid(errors: Sequence[Mapping[str, Any]], source: str | None = None) -> InvalidInputError:
    """Tell the first few of pydantic's errors, each as `field: cause`."""
    told = []
    for error in errors[:5]:
        field = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]
        )
        cause = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            cause = "there is no such field"
        told.append(": ".join(filter(None, (source, field.removeprefix("."), cause))))
    return InvalidInputError("invalid_field", "; ".join(told))


def install(app: FastAPI) -> None:
    for kind in (ResightError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer)


def problem_of(error: ResightError) -> Response:
    return _problem(error.status, error.code, error.detail, _HEADERS.get(error.status))


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        detail = f"{request.method} {request.url.path}: {error.detail}"
        return _problem(
            error.status_code, HTTPStatus(error.status_code).name.lower(), detail, error.headers
        )
    if isinstance(error, RequestValidationError):
        return problem_of(invalid(error.errors()))
    return problem_of(cast(ResightError, error))


def _problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None) -> Response:
    detail = detail[:2000].encode(errors="replace").decode()  # it quotes what the client sent
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)
