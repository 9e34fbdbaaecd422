"""Ranking a gallery's tracklets against a probe, and comparing two probes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from resight.domain.arrays import Floats
from resight.domain.records import Gallery
from resight.domain.search import Decision, Distance, Query
from resight.index.hits import Hits
from resight.matching import rerank
from resight.matching.calibration import NEIGHBOURS, REPEAT, Calibration, Verdict
from resight.matching.offsets import same_person
from resight.matching.sets import Sets, distance_matrix, set_distances, thinned
from resight.services.indexes import Live
from resight.services.probes import Probe
from resight.services.service import Service
from resight.store import galleries, matches


@dataclass(frozen=True)
class Found:
    generation: int
    decision: Decision | None
    matches: list[dict[str, Any]]
    """Each has its tracklet's id and labels, its distance and its probability."""


@dataclass(frozen=True)
class Comparison:
    generation: int
    distance: float
    probability: float | None = None
    decision: Decision | None = None


def search(service: Service, gallery: Gallery, probe: Probe, query: Query) -> Found:
    calibrated = gallery.descriptor != "external"
    while True:
        live, (vectors,) = _embedded(service, gallery, probe)
        with service.metrics.stage("search"):
            hits, neighbours = _ranked(live, vectors, probe.key, query, NEIGHBOURS * calibrated)
        keys = hits.keys[: query.k].tolist()
        found = matches.labels_of(service.database, keys)
        if len(found) == len(keys):
            break
        gallery = _caught_up(service, gallery, live)  # a match was erased just now
    decision: Decision | None = "unknown" if calibrated else None
    probabilities: dict[int, float] = {}
    if calibrated and found:
        judged = neighbours.followed_by(hits)
        verdict = _calibration(live, probe.camera, found[0]["camera"]).judge(
            vectors, judged.sets.unpacked(), neighbours.identities, hits.candidates
        )
        # The verdict is on the nearest tracklet, so re-ranking must have kept that person first.
        if not query.rerank or _one_person(neighbours[:1].followed_by(hits[:1])):
            decision = _decision(gallery, verdict)
        probabilities = dict(zip(judged.keys.tolist(), verdict.probabilities.tolist(), strict=True))
    for match, key, distance in zip(found, keys, hits.distances.tolist(), strict=False):
        match.update(distance=distance, probability=probabilities.get(key))
    return Found(live.gallery.generation, decision, found)


def _ranked(
    live: Live, probe: Floats, leave_out: int | None, query: Query, depth: int
) -> tuple[Hits, Hits]:
    """Return the matches, and the best `depth` or more tracklets with no grouping."""
    depth = max(depth, rerank.DEPTH * query.rerank)
    nearest = replace(query, k=max(query.k, depth), group_by="tracklet") if depth else query
    hits = neighbours = live.index.search(probe, nearest, leave_out, live.rows)
    if query.group_by != nearest.group_by and len((hits := neighbours.grouped()).keys) < query.k:
        hits = live.index.search(probe, query, leave_out, live.rows)
    if query.rerank and len(hits.keys):
        parts = neighbours[: rerank.DEPTH].sets.in_parts()
        others = (part[n] for _, part in parts for n in range(len(part)))
        sets = Sets.of([thinned(probe), *(thinned(one).copy() for one in others)])
        order = rerank.reranked(distance_matrix(sets, sets, query.distance)).argsort(kind="stable")
        hits = neighbours[order].followed_by(hits)
        hits = hits.grouped() if query.group_by == "identity" else hits
    return hits, neighbours


def _one_person(hits: Hits) -> bool:
    return bool(same_person(hits.sets.unpacked().means(), hits.identities, REPEAT).all())


def verify(
    service: Service, gallery: Gallery, one: Probe, other: Probe, distance: Distance
) -> Comparison:
    """As a search of one candidate would answer."""
    live, (vectors, others) = _embedded(service, gallery, one, other)
    sets = Sets.of([others])
    answer = Comparison(live.gallery.generation, float(set_distances(vectors, sets, distance)[0]))
    if gallery.descriptor == "external":
        return answer
    verdict = _calibration(live, one.camera, other.camera).judge(
        vectors, sets, np.array([-1]), candidates=1
    )
    return replace(
        answer, probability=float(verdict.probabilities[0]), decision=_decision(gallery, verdict)
    )


def _embedded(service: Service, gallery: Gallery, *probes: Probe) -> tuple[Live, list[Floats]]:
    while True:
        live = service.indexes.answered(gallery)
        with service.metrics.stage("project"):
            found = [one for probe in probes if (one := probe.vectors_in(live)) is not None]
        if len(found) == len(probes):
            return live, found
        gallery = _caught_up(service, gallery, live)


def _caught_up(service: Service, gallery: Gallery, stale: Live) -> Gallery:
    with service.database.reading() as connection:
        gallery = galleries.refreshed(connection, gallery)
    if service.indexes.current(gallery) is stale:  # it is of a database that was since put back
        service.indexes.forget(gallery.id)
    return gallery


def _calibration(live: Live, camera: str | None, other: str | None) -> Calibration:
    fitted = Calibration(**(live.gallery.calibration or {}) | (live.gallery.reliability or {}))
    return fitted if camera and other and camera != other else fitted.within_a_camera()


def _decision(gallery: Gallery, verdict: Verdict) -> Decision:
    return "match" if verdict.false_match_chance <= gallery.false_match_rate else "unknown"
