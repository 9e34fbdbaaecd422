"""Refitting a projection with no labels, from tracklets that pick each other out across cameras.

About two such pairs in three are truly one person. That is enough for KISSME to learn how the
cameras differ, as long as the cameras share people at all, which is therefore tested first.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.progress import Report
from resight.matching.adaptation import (
    COMPONENTS,
    FOLDS,
    SITE_DIMENSIONS,
    blended,
    camera_corrected,
    mixer,
)
from resight.matching.calibration import Calibration
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import Kissme
from resight.matching.metrics.pairs import pair_covariances
from resight.matching.offsets import FEWEST_PEOPLE
from resight.matching.pca import Components
from resight.matching.projection import Projection, unit_length
from resight.matching.ranking import Ranking
from resight.matching.sets import Sets

CAMERAS = 8
"""The busiest are paired with each other."""
STRANGER_RATE = 0.02
PROBES_A_CAMERA = 300
CROWD = 10
"""A tracklet is marked down by its likeness to this many nearest others, so hubs pair less."""
METRIC = Kissme(None, SITE_DIMENSIONS, shrinkage=0.5)
SITE_SHARES = (0.6, 0.45, 0.3, 0.15)


@dataclass(frozen=True)
class Sightings:
    """One row a tracklet. `samples.people` is its identity, or negative for none."""

    samples: Labelled
    starts: Ints
    ends: Ints
    """In microseconds. One with no time ends before it starts."""

    def apart(self) -> Flags:
        """[tracklets, tracklets]: which are surely different people."""
        people, cameras = self.samples.people, self.samples.cameras
        timed, labelled = self.starts <= self.ends, people >= 0
        overlap = (self.starts[:, None] <= self.ends) & (self.ends[:, None] >= self.starts)
        at_once = overlap & (cameras[:, None] == cameras) & timed[:, None] & timed
        named = (people[:, None] != people) & labelled[:, None] & labelled
        apart: Flags = (at_once | named) & ~np.eye(len(people), dtype=bool)
        return apart


@dataclass(frozen=True)
class Pairing:
    cameras: list[tuple[Ints, Ints]]
    """The rows of each two cameras that share people."""
    people: Ints
    """Each tracklet's supposed person. Those that found no partner are alone in theirs."""

    @property
    def paired(self) -> Flags:
        paired: Flags = np.bincount(self.people)[self.people] > 1
        return paired


@dataclass(frozen=True)
class Trial:
    before: Ranking
    after: Ranking
    site_share: float
    projection: Projection | None
    """None where every share of the site's metric made the held-out pairs worse."""


def pair_up(sightings: Sightings, shipped: Projection) -> Pairing:
    samples = sightings.samples
    points = camera_corrected(_each_alone(samples), shipped.transform(samples.vectors))
    counts = np.bincount(samples.cameras)
    busiest = [one for one in np.argsort(-counts)[:CAMERAS] if counts[one] >= FEWEST_PEOPLE]
    rows = [np.flatnonzero(samples.cameras == camera) for camera in busiest]
    sharing = [two for two in combinations(rows, 2) if _share_people(points, *two)]
    links = [link for one, other in sharing for link in _mutual(points, one, other)]
    # Labels link first, and then the surest pairs; none may join people who are known to differ.
    people = np.where(
        samples.people < 0, samples.people.max() + 1 + np.arange(len(points)), samples.people
    )
    apart = sightings.apart()
    for _, one, other in sorted(links, reverse=True):
        ones, others = people == people[one], people == people[other]
        if not apart[np.ix_(ones, others)].any():
            people[others] = people[one]
    return Pairing(sharing, np.unique(people, return_inverse=True)[1])


def try_out(samples: Labelled, pairing: Pairing, shipped: Projection, report: Report) -> Trial:
    """Take the largest share of the site's metric that ranks held-out pairs no worse.

    The old projection chose the pairs, so it would win any check on those. A held-out tracklet's
    partner is instead the one that the old and the new like best together.
    """
    basis = Components.of(samples.vectors).strongest(COMPONENTS)
    reduced = Labelled(basis.coordinates(), pairing.people, samples.cameras)
    general = replace(shipped, normalised=False).transform(samples.vectors)
    alone, width = _each_alone(samples), general.shape[1]
    old = camera_corrected(alone, unit_length(general))
    folds = np.random.default_rng(0).integers(FOLDS, size=len(general))[pairing.people]
    ranks: dict[float, list[Ints]] = {share: [] for share in SITE_SHARES}
    for fold in range(FOLDS):
        report(fold / FOLDS)
        both = np.hstack([general, _fit(reduced[folds != fold]).transform(reduced.vectors)])
        for share in SITE_SHARES:
            new = camera_corrected(alone, mixer(both, width, share).transform(both))
            for two in pairing.cameras:
                for probes, among in (two, two[::-1]):
                    ranks[share].append(_ranks(old, new, probes[folds[probes] == fold], among))
    for share in SITE_SHARES:
        before, after = (
            Ranking(np.arange(len(one)), one, 1 / one) for one in np.hstack(ranks[share])
        )
        if after.mean_average_precision >= before.mean_average_precision:
            return Trial(before, after, share, blended(basis, _fit(reduced), shipped, share))
    return Trial(before, after, share, None)


def _fit(samples: Labelled) -> Projection:
    """Tracklets with no partner still show how people differ."""
    return METRIC.solve(*pair_covariances(samples))


def _each_alone(samples: Labelled) -> Labelled:
    return replace(samples, people=np.arange(len(samples.people)))


def _share_people(points: Floats, one: Ints, other: Ints) -> bool:
    """Whether clearly more of their tracklets find a match than strangers would."""
    matched = []
    for probes, among in ((one, other), (other, one)):
        nobody = np.full(len(among), -1)
        calibration = Calibration.fit(points[among[:256]], nobody[:256])
        sets = Sets.packed(points[among], np.ones(len(among), np.int64))
        for probe in points[probes[:PROBES_A_CAMERA]]:
            verdict = calibration.judge_among(
                probe[None], sets.subset(np.argsort(-sets.vectors @ probe)), nobody
            )
            matched.append(verdict.false_match_chance <= STRANGER_RATE)
    error = np.sqrt(STRANGER_RATE * (1 - STRANGER_RATE) / len(matched))
    return bool(np.mean(matched) > STRANGER_RATE + error)


def _mutual(points: Floats, one: Ints, other: Ints) -> list[tuple[float, int, int]]:
    alike = points[one] @ points[other].T
    crowding = np.sort(alike, 1)[:, -CROWD:].mean(1)[:, None] + np.sort(alike, 0)[-CROWD:].mean(0)
    scores = 2 * alike - crowding
    best = scores.argmax(1)
    mutual = np.flatnonzero(scores.argmax(0)[best] == np.arange(len(one)))
    return [(float(scores[n, best[n]]), int(one[n]), int(other[best[n]])) for n in mutual]


def _ranks(old: Floats, new: Floats, probes: Ints, among: Ints) -> Ints:
    """Return [2, probes]: the rank of each probe's partner by the old, and by the new."""
    alike = np.stack([points[probes] @ points[among].T for points in (old, new)])
    near = -np.sort(-alike, 2)[..., :30]
    # Each is put in units of how its own runners-up spread, so that neither has the larger say.
    spread = near[..., 1:6].mean(2) - near[..., near.shape[2] // 3 :].mean(2)
    partners = (alike / np.maximum(spread, 1e-6)[..., None]).sum(0).argmax(1)
    ranks: Ints = (alike >= alike[:, np.arange(len(probes)), partners, None]).sum(2)
    return ranks
