"""Speaking HTTP to a real server."""

import secrets
import time

import httpx


def connect(server):
    headers = {"Authorization": f"Bearer {server.key}"}
    return httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False)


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

    def result_of(self, job):
        deadline = time.monotonic() + 120
        while job["state"] in ("queued", "running") and time.monotonic() < deadline:
            time.sleep(0.02)
            job = ok(self.http.get(f"/v1/jobs/{job['id']}"))
        assert (job["state"], job["progress"]) == ("succeeded", 1), job
        return job["result"]

    def adapt(self, **options):
        return self.result_of(self.start_adapting(**options))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
