"""Ranking a gallery's tracklets against a probe, and comparing two probes."""

from dataclasses import dataclass, replace

import numpy as np

from resight.domain.arrays import Floats
from resight.domain.records import Gallery, Tracklet
from resight.domain.search import Decision, Distance, Query
from resight.matching.calibration import NEIGHBOURS, Calibration, Verdict
from resight.matching.sets import Sets, set_distances
from resight.services.indexes import Live
from resight.services.probes import Probe
from resight.services.service import Service
from resight.store import galleries, tracklets


@dataclass(frozen=True)
class Match:
    tracklet: Tracklet
    distance: float
    probability: float | None


@dataclass(frozen=True)
class Found:
    generation: int
    decision: Decision | None
    matches: list[Match]


@dataclass(frozen=True)
class Comparison:
    generation: int
    distance: float
    probability: float | None = None
    decision: Decision | None = None


def search(service: Service, gallery: Gallery, probe: Probe, query: Query) -> Found:
    calibrated = gallery.descriptor != "external"
    # The verdict rests on the nearest tracklets, however the matches are grouped or cut.
    nearest = (
        replace(query, k=max(query.k, NEIGHBOURS), group_by="tracklet") if calibrated else query
    )
    while True:
        live, (vectors,) = _embedded(service, gallery, probe)
        hits = neighbours = live.index.search(vectors, nearest, probe.key, live.rows)
        if query.group_by != nearest.group_by:
            hits = live.index.search(vectors, query, probe.key, live.rows)
        keys = hits.keys[: query.k].tolist()
        with service.database.reading() as connection:
            found = tracklets.by_keys(connection, keys)
            if len(found) == len(keys):
                break
            gallery = galleries.refreshed(connection, gallery)  # a match was erased just now
    decision: Decision | None = "unknown" if calibrated else None
    probabilities: dict[int, float] = {}
    if calibrated and found:
        further = np.flatnonzero(~np.isin(hits.keys, neighbours.keys))
        means = np.vstack([neighbours.sets.means(), hits.sets.subset(further).means()])
        verdict = _calibration(live).judge(vectors, means, neighbours.identities, hits.candidates)
        judged = np.concatenate([neighbours.keys, hits.keys[further]])
        decision = _decision(gallery, verdict)
        probabilities = dict(zip(judged.tolist(), verdict.probabilities.tolist(), strict=True))
    matches = list(map(Match, found, hits.distances.tolist(), map(probabilities.get, keys)))
    return Found(live.gallery.generation, decision, matches)


def verify(
    service: Service, gallery: Gallery, one: Probe, other: Probe, distance: Distance
) -> Comparison:
    """As a search of one candidate would answer."""
    live, (vectors, others) = _embedded(service, gallery, one, other)
    sets = Sets.of([others])
    answer = Comparison(live.gallery.generation, float(set_distances(vectors, sets, distance)[0]))
    if gallery.descriptor == "external":
        return answer
    verdict = _calibration(live).judge(vectors, sets.means(), np.array([-1]), candidates=1)
    return replace(
        answer, probability=float(verdict.probabilities[0]), decision=_decision(gallery, verdict)
    )


def _embedded(service: Service, gallery: Gallery, *probes: Probe) -> tuple[Live, list[Floats]]:
    while True:
        live = service.indexes.current(gallery)
        found = [vectors for probe in probes if (vectors := probe.vectors_in(live)) is not None]
        if len(found) == len(probes):
            return live, found
        with service.database.reading() as connection:
            gallery = galleries.refreshed(connection, gallery)


def _calibration(live: Live) -> Calibration:
    return Calibration(**live.gallery.calibration or {})


def _decision(gallery: Gallery, verdict: Verdict) -> Decision:
    return "match" if verdict.false_match_chance <= gallery.false_match_rate else "unknown"
