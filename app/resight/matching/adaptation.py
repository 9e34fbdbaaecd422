"""Refitting a projection to one site's labelled people, and checking that it helps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from resight.domain.arrays import Doubles, Flags, Floats, Ints
from resight.domain.progress import Report
from resight.domain.records import GalleryMetric
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import Kissme
from resight.matching.metrics.lfda import Lfda
from resight.matching.metrics.pairs import pair_covariances
from resight.matching.metrics.xqda import Xqda
from resight.matching.offsets import FEWEST_PEOPLE
from resight.matching.pca import Components, pca
from resight.matching.projection import Projection, unit_length
from resight.matching.ranking import Ranking, rank
from resight.matching.reliability import Fold
from resight.matching.sets import Sets, set_distances

LinearMetric = Kissme | Xqda | Lfda

FOLDS = 3
COMPONENTS = 640
SITE_DIMENSIONS = 128
SITE_SHARES = (0.25, 0.5, 0.75, 1.0)
"""How much of the distance is the site's metric. The rest is the shipped one, which knows about
more kinds of people than a small site can show."""
CANDIDATES: dict[GalleryMetric, Sequence[LinearMetric]] = {
    "kissme": [Kissme(None, SITE_DIMENSIONS, shrinkage) for shrinkage in (0.3, 1.0, 4.0)],
    "kissme-paper": [Kissme(components=100)],
    "xqda": [Xqda(dimensions=SITE_DIMENSIONS)],
    "lfda": [Lfda(dimensions=SITE_DIMENSIONS)],
}


@dataclass(frozen=True)
class Site:
    """Descriptors of labelled tracklets. `tracklets` says whose each row is, in rising order."""

    samples: Labelled
    tracklets: Ints

    @cached_property
    def components(self) -> Components:
        return Components.of(self.samples.vectors)


@dataclass(frozen=True)
class Check:
    """Scores of people who took no part in the fit that they were scored with."""

    metric: LinearMetric
    site_share: float
    before: Ranking
    after: Ranking
    people: Ints
    """Each probe's person."""
    folds: list[Fold]
    rival_folds: list[Fold]

    @property
    def helps(self) -> bool:
        """The best candidate wins a little by luck, so it must clear a standard error."""
        _, person = np.unique(self.people, return_inverse=True)
        gains = self.after.average_precision - self.before.average_precision
        by_person: Doubles = np.bincount(person, gains) / np.bincount(person)
        return bool(by_person.mean() > by_person.std(ddof=1) / np.sqrt(len(by_person)))


def check(
    site: Site,
    judges: Ints,
    metric: GalleryMetric,
    shipped: Projection,
    rival: Projection,
    report: Report,
) -> Check:
    """Cross-validate each candidate against `rival`, holding out the `judges` a third at a time.

    Each judge must be one whom `rival` has not seen, and must have a true match.
    """
    samples = site.samples
    general = replace(shipped, normalised=False).transform(samples.vectors)
    as_it_is = rival.transform(samples.vectors)
    # The same points in no more dimensions than there are rows, which makes each fold cheap.
    points = site.components.coordinates()
    before: list[Fold] = []
    after: dict[tuple[LinearMetric, float], list[Fold]] = {}
    shuffled = np.random.default_rng(0).permutation(judges)
    for fold, held in enumerate(np.array_split(shuffled, FOLDS)):
        report(fold / FOLDS)
        out = np.isin(samples.people, held)
        reduced = replace(samples, vectors=pca(points[~out], COMPONENTS).transform(points))
        before.append(_held_out(site, out, as_it_is))
        for candidate, own in _fitted(CANDIDATES[metric], reduced[~out]):
            both = np.hstack([general, own.transform(reduced.vectors)])
            for share in SITE_SHARES:
                mixed = mixer(both[~out], general.shape[1], share).transform(both)
                after.setdefault((candidate, share), []).append(_held_out(site, out, mixed))
    joined = {choice: _joined(folds) for choice, folds in after.items()}
    best = max(joined, key=lambda choice: joined[choice].mean_average_precision)
    people = np.concatenate([fold.people[_ranked(fold).probes] for fold in before])
    return Check(*best, _joined(before), joined[best], people, after[best], before)


def refit(site: Site, chosen: Check, shipped: Projection) -> Projection:
    """Fit the chosen candidate on everyone, and fold it and the shipped map into one."""
    basis = site.components.strongest(COMPONENTS)
    ((_, own),) = _fitted([chosen.metric], replace(site.samples, vectors=basis.coordinates()))
    return blended(basis, own, shipped, chosen.site_share)


def blended(basis: Components, own: Projection, shipped: Projection, share: float) -> Projection:
    """One map from descriptors: the shipped one, and `own` of the coordinates at its `share`."""
    general = replace(shipped, normalised=False).transform(basis.vectors)
    both = np.hstack([general, own.transform(basis.coordinates())])
    return shipped.beside(basis.projection(own)).then(mixer(both, general.shape[1], share))


def seen_twice(site: Site) -> Ints:
    """The people who can judge a fit, because they have a true match."""
    pairs = np.unique(np.stack([site.samples.people, views(site)]), axis=1)
    return np.flatnonzero(np.bincount(pairs[0]) > 1)


def views(site: Site) -> Ints:
    """What tells a match from the probe's own sighting: the camera or, with one, the tracklet."""
    samples = site.samples
    pairs = np.unique(np.stack([samples.people, samples.cameras]), axis=1)
    across = np.unique(pairs[0], return_counts=True)[1] > 1
    return samples.cameras if across.mean() >= 0.25 else site.tracklets


def mixer(both: Floats, general: int, share: float) -> Projection:
    """Centre [shipped | site] embeddings on the site, and give each its share of the length."""
    variances = both.var(0)
    is_site = np.arange(both.shape[1]) >= general
    totals = np.where(is_site, variances[general:].sum(), variances[:general].sum())
    scales = np.sqrt(np.where(is_site, share, 1 - share) / np.maximum(totals, 1e-20))
    matrix = np.diag(scales)[:, scales > 0].astype(np.float32)
    return Projection(matrix, both.mean(0) @ matrix, normalised=True)


def _fitted(
    candidates: Sequence[LinearMetric], reduced: Labelled
) -> Iterator[tuple[LinearMetric, Projection]]:
    """Fit each to principal components. One that keeps them all needs no PCA of its own."""
    covariances = cache(lambda: pair_covariances(reduced))
    for one in candidates:
        if isinstance(one, Kissme) and one.components is None:
            yield one, one.solve(*covariances())
        else:
            yield one, one.fit(reduced)


def _held_out(site: Site, out: Flags, embeddings: Floats) -> Fold:
    _, firsts, counts = np.unique(site.tracklets[out], return_index=True, return_counts=True)
    rows = np.flatnonzero(out)[firsts]
    sets = Sets.packed(camera_corrected(site.samples, embeddings)[out], counts)
    return Fold(sets, site.samples.people[rows], views(site)[rows])


def camera_corrected(samples: Labelled, embeddings: Floats) -> Floats:
    """A gallery takes its cameras' means away by itself, so a refit earns nothing for doing so."""
    offsets = np.tile(embeddings.mean(0), (len(embeddings), 1))
    for camera in np.unique(samples.cameras):
        own = samples.cameras == camera
        if len(np.unique(samples.people[own])) >= FEWEST_PEOPLE:
            offsets[own] = embeddings[own].mean(0)
    return unit_length(embeddings - offsets)


def _ranked(fold: Fold) -> Ranking:
    """Each held-out tracklet probes the others."""
    sets, labels = fold.sets, (fold.people, fold.views)
    distances, every = np.empty((len(sets), len(sets)), np.float32), np.arange(len(sets))
    for n in range(len(sets)):  # the distance is the same both ways
        distances[n, n:] = distances[n:, n] = set_distances(sets[n], sets.subset(every[n:]))
    return rank(distances, *labels, *labels)


def _joined(folds: list[Fold]) -> Ranking:
    columns = zip(*(vars(_ranked(fold)).values() for fold in folds), strict=True)
    return Ranking(*map(np.concatenate, columns))
