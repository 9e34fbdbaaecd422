"""Calls to a Resight server."""

import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import httpx

from resight.domain.errors import ResightError, UnauthorizedError, UnavailableError
from resight.domain.settings import Settings
from resight.domain.uploads import Upload


class Client:
    """Each method returns the answer's JSON, or raises a `ResightError` with the problem's code."""

    def __init__(self, url: str, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        # A proxy from the environment must not be handed pictures that are meant for this machine.
        local = httpx.URL(url).host in ("127.0.0.1", "::1", "localhost")
        self._http = httpx.Client(
            base_url=url,
            headers=headers,
            timeout=httpx.Timeout(900, connect=10),
            trust_env=not local,
        )

    @classmethod
    def from_settings(cls, settings: Settings) -> "Client":
        key = settings.key()
        if not key:
            detail = (
                f"no API key in {settings.key_file}: start `resight serve`, or set RESIGHT_API_KEY"
            )
            raise UnauthorizedError("no_key", detail)
        return cls(settings.url, key)

    def close(self) -> None:
        self._http.close()

    def ready(self) -> bool:
        try:
            return self._http.get("/readyz", timeout=2).is_success
        except httpx.TransportError:
            return False

    def create_gallery(self, name: str, **options: Any) -> Any:
        return self._call("POST", "/v1/galleries", json={"name": name, **_given(options)})

    def gallery(self, name: str) -> Any:
        return self._call("GET", _path(name))

    def erase_gallery(self, name: str) -> None:
        self._call("DELETE", _path(name))

    def enrol_tracklet(self, gallery: str, uploads: Sequence[Upload], **fields: Any) -> Any:
        return self._upload(f"{_path(gallery)}/tracklets", uploads, fields)

    def enrol_images(self, gallery: str, uploads: Sequence[Upload], **fields: Any) -> Any:
        return self._upload(f"{_path(gallery)}/images", uploads, fields)

    def enrol_vectors(self, gallery: str, uploads: Sequence[Upload], **fields: Any) -> Any:
        return self._upload(f"{_path(gallery)}/vectors", uploads, fields)

    def erase_tracklet(self, gallery: str, tracklet_id: str) -> None:
        self._call("DELETE", f"{_path(gallery)}/tracklets/{_segment(tracklet_id)}")

    def search(self, gallery: str, uploads: Sequence[Upload] = (), **options: Any) -> Any:
        """The probe is `uploads`, or the option `tracklet_id` or `vectors`."""
        if uploads:
            return self._upload(f"{_path(gallery)}/search", uploads, options)
        return self._call("POST", f"{_path(gallery)}/search", json=_given(options))

    def adapt(self, gallery: str, metric: str | None = None) -> Any:
        """Wait for the job, and return its result."""
        job = self._call("POST", f"{_path(gallery)}/adapt", json=_given({"metric": metric}))
        while job["state"] in ("queued", "running"):
            time.sleep(0.1)
            job = self._call("GET", f"/v1/jobs/{job['id']}")
        if job["error"]:
            raise ResightError(**job["error"])
        return job["result"]

    def _upload(self, path: str, uploads: Sequence[Upload], fields: dict[str, Any]) -> Any:
        # Only the content counts, so a name that is not valid text need not stop the upload.
        files = [
            ("files", (one.name.encode(errors="replace").decode(), one.content)) for one in uploads
        ]
        request = self._http.build_request("POST", path, files=files, data=_given(fields))
        # Sent as one block: part by part, each crop would cost three writes to the socket.
        return self._call("POST", path, content=request.read(), headers=request.headers)

    def _call(self, method: str, path: str, **request: Any) -> Any:
        try:
            response = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            detail = (
                f"no answer from {self._http.base_url} ({error}): start `resight serve`, "
                "or set RESIGHT_URL to where it runs"
            )
            raise UnavailableError("no_answer", detail) from None
        kind = response.headers.get("content-type", "")
        if "problem+json" in kind:
            raise ResightError(response.json()["code"], response.json()["detail"])
        if not response.is_success or (response.content and "json" not in kind):
            detail = f"{response.url} answered {response.status_code}, and not as Resight does"
            raise ResightError("unexpected_answer", detail)
        return response.json() if response.content else None


def _path(gallery: str) -> str:
    return f"/v1/galleries/{_segment(gallery)}"


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E")  # or ".." would be a step up


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
