"""What Prometheus reads. No label holds a name that a user chose."""

import contextlib
import functools
import time
from collections.abc import Iterator
from contextvars import ContextVar

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

stage_seconds: ContextVar[dict[str, float]] = ContextVar("stage_seconds")
"""Where the current request's time went."""


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def histogram(name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(name, text, labels, "resight", buckets=buckets, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, "resight", registry=registry)

        self.requests = histogram(
            "request_seconds", "From first byte to answer.", SECONDS, "operation", "status"
        )
        stages = histogram("stage_seconds", "Time in each stage.", SECONDS, "stage")
        self._stage = functools.cache(stages.labels)
        self.batch_frames = histogram(
            "batch_frames", "Frames in a tracklet's batch.", tuple(2.0**n for n in range(9))
        )
        self.queue_depth = gauge("queue_depth", "Work that is waiting or under way.", "queue")
        self.held_bytes = gauge("held_bytes", "Request bodies in memory.")
        self.ready = gauge("ready", "1 if a search would be answered now.")
        self.jobs = Counter(
            "jobs", "Jobs that ended here.", ("kind", "state"), "resight", registry=registry
        )

    def observe(self, stage: str, seconds: float) -> None:
        self._stage(stage).observe(seconds)
        stages = stage_seconds.get({})
        stages[stage] = stages.get(stage, 0) + seconds

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.observe(name, time.perf_counter() - started)

    def text(self) -> bytes:
        return generate_latest(self._registry)
