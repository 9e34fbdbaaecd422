"""Clients that enrol, search and erase at once, and remember what the service promised them."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.files import crops

KEPT_EACH = 8


class Traffic:
    def __init__(self, gallery, clients):
        self.gallery, self.answers, self._stop = gallery, Counter(), threading.Event()
        self.promised = {}
        """By id, whether the tracklet must exist. An unanswered call promises nothing."""
        self._pool = ThreadPoolExecutor(clients)
        self._clients = [self._pool.submit(self._client, number) for number in range(clients)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        for client in self._clients:
            client.result()

    def broken_promises(self):
        listed, cursor = set(), ""
        while cursor is not None:
            page = self.gallery.get("/tracklets", limit=1000, cursor=cursor)
            listed |= {one["id"] for one in page["items"]}
            cursor = page["next_cursor"]
        views = [listed, *(self.gallery.search(crops(0), k=1000, exact=True) for _ in range(2))]
        return {
            name for view in views for name, kept in self.promised.items() if (name in view) != kept
        }

    def _client(self, number):
        chance, own, gallery = random.Random(number), [], self.gallery
        for name in (f"c{number}-{count}" for count in itertools.count()):
            if self._stop.is_set():
                return
            files = crops(chance.randrange(40), frames=chance.choice([1, 4]))
            if self._answered(
                gallery.upload, "/tracklets", files, id=name, camera=f"c{number % 3}"
            ):
                self.promised[name] = True
                own.append(name)
            self._answered(gallery.upload, "/search", files)
            if len(own) > KEPT_EACH or (own and chance.random() < 0.3):
                del self.promised[gone := own.pop(0)]
                if self._answered(gallery.call, "DELETE", f"/tracklets/{gone}"):
                    self.promised[gone] = False

    def _answered(self, call, *arguments, **fields):
        try:
            answer = call(*arguments, **fields)
        except httpx.TransportError:
            self.answers["no answer"] += 1
        else:
            if answer.is_success:
                self.answers["ok"] += 1
                return True
            clear = answer.status_code == 503 and "retry-after" in answer.headers
            self.answers[answer.json()["code"] if clear else answer.status_code] += 1
        time.sleep(0.2)
        return False
