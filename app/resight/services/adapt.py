"""Adapting a gallery's projection to its own labelled identities."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery, GalleryMetric
from resight.matching import adaptation
from resight.matching.metrics.interface import Labelled
from resight.matching.projection import Projection
from resight.matching.ranking import Ranking
from resight.services import builds
from resight.services.describe import bundle_of
from resight.services.jobs import Run
from resight.services.service import Service
from resight.store import galleries, vectors
from resight.store.database import Connection
from resight.store.vectors import LabelledKey

FEWEST_PEOPLE = 18
"""Fewer can neither check a fit nor hide in it: what is learned outlives their erasure."""
ROWS = 3_000
TRACKLETS_A_PERSON = 8


@dataclass(frozen=True)
class _Fit:
    """What a projection was fitted on. The defaults stand for the model's own."""

    metric: GalleryMetric | None = None
    revision: int = 0
    people: int = 0
    digest: str = ""


def work(service: Service, run: Run) -> dict[str, Any]:
    metric = run.arguments["metric"]
    try:
        return _adapt(service, run, metric)
    except InvalidInputError as reason:  # what the gallery holds cannot be learned from
        return {"applied": False, "metric": metric, "reason": reason.detail}


def _adapt(service: Service, run: Run, metric: GalleryMetric) -> dict[str, Any]:
    with service.database.reading() as connection:
        gallery = run.gallery(connection)
        current = service.indexes.projection(connection, gallery)
        if current is None:
            raise InvalidInputError("external", "external vectors are compared as given")
        people = _sample(vectors.labelled_keys(connection, gallery))
        _require(len(people), "identities with two tracklets or more")
        site = _site(connection, gallery, people)
    earlier = _Fit(**gallery.adaptation or {})
    fit = _Fit(metric, gallery.revision, len(people), _digest(site))
    if (fit.metric, fit.digest) == (earlier.metric, earlier.digest):
        raise InvalidInputError("unchanged", "the labelled tracklets are as they were last time")

    shipped = Projection.from_bytes(bundle_of(service, gallery).projection(gallery.descriptor))
    check = partial(
        adaptation.check, site, shipped=shipped, report=lambda done: run.report(0.6 * done)
    )
    views = np.unique(np.stack([site.samples.people, adaptation.views(site)]), axis=1)
    judges = np.flatnonzero(np.bincount(views[0]) > 1)
    _require(len(judges), "identities that were seen by two cameras")
    # An earlier fit cannot be judged by the people that it learned from.
    unseen = [n for n in judges if min(one.first_revision for one in people[n]) > earlier.revision]
    if len(unseen) >= FEWEST_PEOPLE or fit.people < earlier.people:
        _require(len(unseen), "identities that are new since the last, larger adaptation")
        judges, rival = np.array(unseen), "the current projection"
        checked = check(judges, metric, rival=current)
    else:
        checked, rival = check(judges, metric, rival=shipped), "the model's own projection"
        if checked.helps and earlier.metric and earlier.metric != metric:
            rival = f"{earlier.metric}, the current metric"
            checked = replace(checked, before=check(judges, earlier.metric, rival=shipped).after)

    outcome = "better" if checked.helps else "no better"
    result: dict[str, Any] = {
        "applied": checked.helps,
        "metric": metric,
        "reason": f"held-out people were ranked {outcome} than by {rival}",
        "people": len(people),
        "held_out_people": len(judges),
        "before": _figures(checked.before),
        "after": _figures(checked.after),
    }
    if checked.helps:
        projection = adaptation.refit(site, checked, shipped)
        content = projection.to_bytes()
        make = replace(
            gallery.make,
            dimensions=len(projection.offset),
            projection=galleries.projection_hash(content),
            adaptation=asdict(fit),
        )
        result["site_share"] = checked.site_share
        return builds.switch(service, run, make, content, result, begun_at=0.8)
    return result


def _digest(site: adaptation.Site) -> str:
    samples = site.samples
    parts = (samples.vectors[:, :8], samples.people, samples.cameras)
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]


def _require(count: int, what: str) -> None:
    if count < FEWEST_PEOPLE:
        detail = f"adapting needs {FEWEST_PEOPLE} {what}, and this gallery has {count}"
        raise InvalidInputError("too_few_people", detail)


def _sample(labelled: list[LabelledKey]) -> list[list[LabelledKey]]:
    """The most recently seen people, each with their latest tracklets from each camera in turn."""
    by_person: defaultdict[str, list[tuple[int, LabelledKey]]] = defaultdict(list)
    seen: Counter[tuple[str, str | None]] = Counter()
    for one in reversed(labelled):
        seen[one.identity, one.camera] += 1
        by_person[one.identity].append((seen[one.identity, one.camera], one))
    repeated = [turns for turns in by_person.values() if len(turns) > 1][: ROWS // 2]
    each = min(TRACKLETS_A_PERSON, ROWS // max(1, len(repeated)))
    return [
        [one for _, one in sorted(turns, key=lambda turn: turn[0])[:each]] for turns in repeated
    ]


def _site(
    connection: Connection, gallery: Gallery, people: list[list[LabelledKey]]
) -> adaptation.Site:
    members = [(person, one) for person, own in enumerate(people) for one in own]
    rows_each = max(1, ROWS // len(members))
    cameras: dict[str | None, int] = {}
    rows, labels = [], []
    for tracklet, (person, one) in enumerate(members):
        cycles = vectors.get_descriptors(connection, gallery, [one.key])[one.key].astype(np.float32)
        # Where there are too many cycles to use singly, neighbours are averaged, not dropped.
        for part in np.array_split(cycles, min(len(cycles), rows_each)):
            rows.append(part.mean(0))
            labels.append((person, cameras.setdefault(one.camera, len(cameras)), tracklet))
    persons, camera_codes, tracklets = np.array(labels).T
    return adaptation.Site(Labelled(np.stack(rows), persons, camera_codes), tracklets)


def _figures(ranking: Ranking) -> dict[str, float]:
    return {
        "rank1": round(100 * ranking.cmc(1), 1),
        "mAP": round(100 * ranking.mean_average_precision, 1),
    }
