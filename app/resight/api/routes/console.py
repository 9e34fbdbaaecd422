"""The web console. Its files are public; all that it shows comes from /v1, with the user's key."""

from pathlib import Path, PurePosixPath

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": POLICY,
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",  # or an upgrade could leave old modules running beside new ones
}
_FOLDER = Path(__file__).parents[1] / "console"
# Windows takes media types from its registry, and a module of the wrong type does not run.
_TYPES = {".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8"}


@router.api_route("/", methods=["GET", "HEAD"])
async def show_console(request: Request) -> Response:
    return await get_console_file(request, "index.html")


@router.get("/console/{path:path}")
async def get_console_file(request: Request, path: str) -> Response:
    files = StaticFiles(directory=_FOLDER, check_dir=False)
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    if media_type := _TYPES.get(PurePosixPath(path).suffix):
        response.headers["content-type"] = media_type
    return response
