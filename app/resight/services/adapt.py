"""Adapting a gallery's projection to its own site: from its labels, or else without any."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery, GalleryMetric
from resight.matching import adaptation, unlabelled
from resight.matching.metrics.interface import Labelled
from resight.matching.projection import Projection
from resight.matching.ranking import Ranking
from resight.matching.reliability import fit_reliability
from resight.services import builds, sampling
from resight.services.describe import bundle_of
from resight.services.jobs import Run
from resight.services.service import Service
from resight.store import galleries
from resight.store.vectors import LabelledKey

FEWEST_PEOPLE = 18
"""Fewer can neither check a fit nor hide in it: what is learned outlives their erasure."""
FEWEST_PAIRED = 30
"""Without labels it takes more, since some of the pairs are wrong."""


@dataclass(frozen=True)
class _Fit:
    """What a projection was fitted on. The defaults stand for the model's own."""

    metric: GalleryMetric | None = None
    """None where it had no labels."""
    revision: int = 0
    people: int = 0
    digest: str = ""


@dataclass(frozen=True)
class _Adapting:
    service: Service
    run: Run
    gallery: Gallery
    current: Projection
    shipped: Projection
    earlier: _Fit

    def report(self, done: float) -> None:
        self.run.report(0.1 + 0.6 * done)

    def apply(self, projection: Projection, fit: _Fit, result: dict[str, Any]) -> dict[str, Any]:
        content = projection.to_bytes()
        make = replace(
            self.gallery.make,
            dimensions=len(projection.offset),
            projection=galleries.projection_hash(content),
            adaptation=asdict(fit),
            reliability=result.get("reliability"),
        )
        return builds.switch(self.service, self.run, make, content, result, begun_at=0.8)


def work(service: Service, run: Run) -> dict[str, Any]:
    with service.database.reading() as connection:
        gallery = run.gallery(connection)
        current = service.indexes.projection(connection, gallery)
        if current is None:
            return {"applied": False, "reason": "external vectors are compared as given"}
        people = sampling.labelled_people(connection, gallery)
        site = sampling.site(connection, gallery, people) if len(people) >= FEWEST_PEOPLE else None
    shipped = Projection.from_bytes(bundle_of(service, gallery).projection(gallery.descriptor))
    job = _Adapting(service, run, gallery, current, shipped, _Fit(**gallery.adaptation or {}))
    judges = adaptation.seen_twice(site) if site else np.empty(0)
    try:
        if site and len(judges) >= FEWEST_PEOPLE:
            return _from_labels(job, site, people)
        too_few = _too_few(len(judges) if site else len(people), "identities that were seen twice")
        if job.earlier.metric:
            return {"applied": False, "reason": f"{too_few}; the earlier fit to labels stays"}
        del site
        return _without_labels(job, too_few)
    except InvalidInputError as reason:  # what the gallery holds cannot be learned from
        return {"applied": False, "reason": reason.detail}


def _from_labels(
    job: _Adapting, site: adaptation.Site, people: list[list[LabelledKey]]
) -> dict[str, Any]:
    metric, earlier = job.run.arguments["metric"], job.earlier
    fit = _Fit(metric, job.gallery.revision, len(people), _digest(site.samples))
    if (fit.metric, fit.digest) == (earlier.metric, earlier.digest):
        raise InvalidInputError("unchanged", "the labelled tracklets are as they were last time")
    check = partial(adaptation.check, site, shipped=job.shipped, report=job.report)
    judges = adaptation.seen_twice(site)
    # An earlier fit cannot be judged by the people whose labels it learned from.
    since = earlier.revision if earlier.metric else 0
    unseen = [n for n in judges if min(one.first_revision for one in people[n]) > since]
    if against_current := len(unseen) >= FEWEST_PEOPLE or fit.people < earlier.people:
        if len(unseen) < FEWEST_PEOPLE:
            what = "identities that are new since the last, larger adaptation"
            raise InvalidInputError("too_few_people", _too_few(len(unseen), what))
        judges = np.array(unseen)
        rival = "the current projection" if earlier.people else "the model's own projection"
        checked = check(judges, metric, rival=job.current)
    else:
        checked, rival = check(judges, metric, rival=job.shipped), "the model's own projection"
        if checked.helps and earlier.metric and earlier.metric != metric:
            rival = f"{earlier.metric}, the current metric"
            checked = replace(
                checked, before=check(judges, earlier.metric, rival=job.shipped).after
            )

    outcome = "better" if checked.helps else "no better"
    result: dict[str, Any] = {
        "applied": checked.helps,
        "learned_from": "labels",
        "metric": metric,
        "reason": f"held-out people were ranked {outcome} than by {rival}",
        "people": len(people),
        "held_out_people": len(judges),
        "before": _figures(checked.before),
        "after": _figures(checked.after),
    }
    if checked.helps:
        result |= {"site_share": checked.site_share, "reliability": fit_reliability(checked.folds)}
        return job.apply(adaptation.refit(site, checked, job.shipped), fit, result)
    if against_current:  # the labels still show how far its decisions can be trusted
        result["reliability"] = fit_reliability(checked.rival_folds)
        with job.service.database.writing() as connection:
            galleries.change(
                connection,
                galleries.begin_revision(connection, job.gallery),
                reliability=result["reliability"],
            )
            job.run.conclude(connection, result)
    return result


def _without_labels(job: _Adapting, too_few_labels: str) -> dict[str, Any]:
    with job.service.database.reading() as connection:
        sightings = sampling.recent_sightings(connection, job.gallery, 2 * FEWEST_PAIRED)
    pairing = unlabelled.pair_up(sightings, job.shipped) if sightings else None
    people = len(np.unique(pairing.people[pairing.paired])) if pairing and pairing.cameras else 0
    if not (sightings and pairing and people >= max(FEWEST_PAIRED, job.earlier.people)):
        reason = (
            f"{too_few_labels}; without labels it needs {max(FEWEST_PAIRED, job.earlier.people)} "
            f"people who can be paired across cameras, and found {people}"
        )
        return {"applied": False, "reason": reason}
    fit = _Fit(None, job.gallery.revision, people, _digest(sightings.samples))
    if fit.digest == job.earlier.digest:
        raise InvalidInputError("unchanged", "the tracklets are as they were last time")
    trial = unlabelled.try_out(sightings.samples, pairing, job.shipped, job.report)
    outcome = "at least as well as" if trial.projection else "worse than"
    result = {
        "applied": trial.projection is not None,
        "learned_from": "model-labelled pairs",
        "metric": "kissme",
        "reason": f"held-out model-labelled pairs were ranked {outcome} by the model's projection",
        "people": people,
        "before": _figures(trial.before),
        "after": _figures(trial.after),
    }
    if trial.projection is None:
        return result
    return job.apply(trial.projection, fit, result | {"site_share": trial.site_share})


def _digest(samples: Labelled) -> str:
    parts = (samples.vectors[:, :8], samples.people, samples.cameras)
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]


def _too_few(count: int, what: str) -> str:
    return f"adapting to labels needs {FEWEST_PEOPLE} {what}, and this gallery has {count}"


def _figures(ranking: Ranking) -> dict[str, float]:
    return {
        "rank1": round(100 * ranking.cmc(1), 1),
        "mAP": round(100 * ranking.mean_average_precision, 1),
    }
