"""Speaking HTTP to a real server."""

import contextlib
import itertools
import secrets
import time

import httpx


def connect(server, key=None):
    """With several replicas, each request goes to another than the last."""
    ports = itertools.cycle(
        httpx.URL(one.url).port for one in getattr(server, "replicas", [server])
    )

    def to_the_next(request):
        request.url = request.url.copy_with(port=next(ports))

    return httpx.Client(
        base_url=server.url,
        headers={"Authorization": f"Bearer {key or server.key}"},
        timeout=120,
        trust_env=False,
        event_hooks={"request": [to_the_next]},
    )


def ok(response, status=None):
    assert response.status_code == status if status else response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status, code, *named):
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code), (
        problem
    )
    for text in named:
        assert text in problem["detail"]


class Gallery:
    def __init__(self, http, name=None, **options):
        self.http, self.name = http, name or f"g{secrets.token_hex(4)}"
        self.path = f"/v1/galleries/{self.name}"
        if not name:
            ok(http.post("/v1/galleries", json={"name": self.name, **options}), 201)

    def call(self, method, path="", **request):
        return self.http.request(method, self.path + path, **request)

    def get(self, path="", **query):
        return ok(self.call("GET", path, params=query))

    def upload(self, path, files, **fields):
        return self.call("POST", path, files=[("files", file) for file in files], data=fields)

    def enrol(self, files, **fields):
        return ok(self.upload("/tracklets", files, **fields), 201)

    def start_enrolling(self, files, path="/tracklets", **fields):
        parts, headers = [("files", file) for file in files], {"Prefer": "respond-async"}
        return self.call("POST", path, files=parts, data=fields, headers=headers)

    def send_video(self, footage, tracks, **fields):
        parts = {"files": ("gate.mp4", footage), "tracks": ("tracks.txt", tracks)}
        return self.call("POST", "/videos", files=parts, data=fields)

    def ids(self):
        return [one["id"] for one in self.get("/tracklets", limit=1000)["items"]]

    def audit(self, **query):
        return ok(self.http.get("/v1/audit", params={"gallery": self.name, **query}))["items"]

    def add(self, sets, **columns):
        """Enrol {id: vectors}."""
        body = {
            "vectors": [vector for vectors in sets.values() for vector in vectors],
            "counts": [len(vectors) for vectors in sets.values()],
            "ids": list(sets),
        }
        return self.call("POST", "/vectors", json=body | columns)

    def search(self, files=None, **options):
        """Return {tracklet id: distance}, best first."""
        if files:
            found = ok(self.upload("/search", files, **options))
        else:
            found = ok(self.call("POST", "/search", json=options))
        return {match["tracklet_id"]: match["distance"] for match in found["matches"]}

    def start_adapting(self, **options):
        return ok(self.call("POST", "/adapt", json=options or None), 202)

    def end_of(self, job):
        deadline = time.monotonic() + 120
        while job["state"] in ("queued", "running") and time.monotonic() < deadline:
            time.sleep(0.05)
            job = ok(self.http.get(f"/v1/jobs/{job['id']}"))
        return job

    def result_of(self, job):
        job = self.end_of(job)
        assert (job["state"], job["progress"]) == ("succeeded", 1), job
        return job["result"]

    def adapt(self, **options):
        return self.result_of(self.start_adapting(**options))


def new_key(http, *roles, galleries=None):
    asked = {"name": "a test's key", "roles": roles, "galleries": galleries}
    return ok(http.post("/v1/keys", json=asked), 201)


def on_disk(folder, needle):
    def holds(file):
        with contextlib.suppress(FileNotFoundError):
            return needle in file.read_bytes()

    files = (file for file in folder.rglob("*") if file.is_file())
    return any(holds(file) for file in files if file.suffix != ".safetensors")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
