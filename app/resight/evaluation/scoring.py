"""One trial of one variant: fit on its training people, then embed and rank its test people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.datasets.dataset import Sighting, people
from resight.domain.arrays import Floats, Ints
from resight.domain.errors import InvalidInputError
from resight.evaluation.describer import Describer
from resight.evaluation.protocols import Entry, Trial
from resight.evaluation.results import CURVE_RANKS, Example, Fit, Match, Score
from resight.evaluation.variants import Variant
from resight.matching.metrics.interface import Labelled, Transform
from resight.matching.metrics.named import metric_named
from resight.matching.metrics.plain import Plain
from resight.matching.projection import Projection
from resight.matching.ranking import Ranking, rank
from resight.matching.sets import Sets, distance_matrix

FIT_SAMPLES = 4_000
"""For descriptors wider than this, a fit's time grows with the cube of its samples."""
FIT_VALUES = 50_000_000
"""For narrower ones, only memory bounds the samples."""
KERNEL_SAMPLES = 2_000
CHUNK_ENTRIES = 512
TILE_BYTES = 2**20
EXAMPLES, SHOWN = 8, 10


@dataclass(frozen=True)
class Scorer:
    describer: Describer
    cameras: dict[str, int]
    """One numbering for fitting and embedding, since a metric may learn a map for each camera."""

    def fit(self, variant: Variant, trial: Trial) -> tuple[Transform, Fit | None]:
        if variant.metric == "bundle":
            if not self.describer.bundle:
                raise InvalidInputError("bad_option", "--metric bundle needs a model")
            return Projection.from_bytes(self.describer.bundle.projection(variant.features)), None
        if not variant.fitted:
            return Plain(normalised=variant.metric == "cosine"), None
        samples, fit = self._samples(variant, trial.train, trial.seed)
        return metric_named(variant.metric, variant.pca).fit(samples), fit

    def embed(self, variant: Variant, transform: Transform, entries: Sequence[Entry]) -> Sets:
        """A chunk at a time: Market's LOMO descriptors together would take 2 GB."""
        embeddings, counts = [], []
        for first in range(0, len(entries), CHUNK_ENTRIES):
            chunk = entries[first : first + CHUNK_ENTRIES]
            sets = Sets.of([self._descriptors(entry, variant) for entry in chunk])
            cameras = np.repeat(self._cameras(chunk), sets.counts)
            embeddings.append(transform.transform(sets.vectors, cameras))
            counts.append(sets.counts)
        return Sets.packed(np.concatenate(embeddings), np.concatenate(counts))

    def score(
        self, variant: Variant, trial: Trial, sets: Sets
    ) -> tuple[list[Score], list[Example]]:
        """Return a score for each of the trial's searches, and examples from the first."""
        persons = np.unique([entry[0].person for entry in trial.entries], return_inverse=True)[1]
        cameras = self._cameras(trial.entries)
        scores: list[Score] = []
        examples: list[Example] = []
        for search in trial.searches:
            probes, gallery = search.probes, search.gallery
            distances = _distances(sets.subset(probes), sets.subset(gallery), variant)
            labels = (persons[probes], cameras[probes], persons[gallery], cameras[gallery])
            ranking = rank(distances, *labels)
            curve = [ranking.cmc(place) for place in range(1, CURVE_RANKS + 1)]
            sizes = (len(ranking.probes), len(gallery))
            scores.append(Score(search.name, *sizes, curve, ranking.mean_average_precision))
            examples = examples or _examples(trial, probes, gallery, distances, ranking)
        return scores, examples

    def _samples(
        self, variant: Variant, train: Sequence[Sighting], seed: int
    ) -> tuple[Labelled, Fit]:
        if not train:
            detail = f"there are no training people to fit {variant.metric} on"
            raise InvalidInputError("too_few_people", detail)
        used: list[Sighting] = []
        vectors: list[Floats] = []
        samples = 0
        for sighting in _most_useful_first(train, seed):
            cycles = self.describer.descriptors(sighting, variant)
            if samples + len(cycles) > _most_samples(variant, cycles.shape[1]):
                break
            used.append(sighting)
            vectors.append(cycles)
            samples += len(cycles)
        sets = Sets.of(vectors)
        persons = np.unique([one.person for one in used], return_inverse=True)[1]
        labels = (persons, self._cameras([(one,) for one in used]))
        labelled = Labelled(sets.vectors, *(np.repeat(one, sets.counts) for one in labels))
        return labelled, Fit(len(people(used)), samples, len(used), len(train))

    def _descriptors(self, entry: Entry, variant: Variant) -> Floats:
        return np.concatenate([self.describer.descriptors(one, variant) for one in entry])

    def _cameras(self, entries: Sequence[Entry]) -> Ints:
        return np.array([self.cameras[entry[0].camera] for entry in entries], np.int64)


def _most_samples(variant: Variant, dimensions: int) -> int:
    if variant.metric == "mirror-kmfa":
        return KERNEL_SAMPLES
    return FIT_SAMPLES if dimensions > FIT_SAMPLES else FIT_VALUES // dimensions


def _most_useful_first(train: Sequence[Sighting], seed: int) -> list[Sighting]:
    """One sighting of each person in each camera, person by person, and then a second of each.

    Cut anywhere, this keeps the most people with pairs across cameras.
    """
    rng = np.random.default_rng(seed)
    everyone = people(train)
    place = dict(zip(everyone, rng.permutation(len(everyone)), strict=True))
    taken: Counter[tuple[str, str]] = Counter()
    order = []
    for index in rng.permutation(len(train)):
        one = train[index]
        taken[one.person, one.camera] += 1
        order.append((taken[one.person, one.camera], place[one.person], index))
    return [train[index] for *_, index in sorted(order)]


def _distances(probes: Sets, gallery: Sets, variant: Variant) -> Floats:
    """Every probe meets one tile of the gallery while that is still in the processor's cache."""
    distances = np.empty((len(probes), len(gallery)), np.float32)
    tiles = 1 + int(gallery.counts.sum()) * gallery.vectors[0].nbytes // TILE_BYTES
    for tile in np.array_split(np.arange(len(gallery)), min(tiles, len(gallery))):
        distances[:, tile[0] : tile[-1] + 1] = distance_matrix(
            probes, gallery.subset(tile), variant.distance, l1=variant.metric == "l1"
        )
    return distances


def _examples(
    trial: Trial, probes: Ints, gallery: Ints, distances: Floats, ranking: Ranking
) -> list[Example]:
    """Probes at even steps from the best ranked to the worst, so the examples flatter nothing."""
    by_rank = np.argsort(ranking.first_match, kind="stable")
    steps = np.unique(np.linspace(0, len(by_rank) - 1, EXAMPLES).round().astype(int))
    items = [trial.entries[index][0] for index in gallery]
    examples = []
    for scored in by_rank[steps]:
        row = ranking.probes[scored]
        probe = trial.entries[probes[row]][0]
        right = np.array([item.person == probe.person for item in items])
        # As `rank` does: wrong ones win ties, and the probe's own view is left out.
        order = np.lexsort((right, distances[row]))
        shown = [i for i in order if not (right[i] and items[i].camera == probe.camera)][:SHOWN]
        matches = [Match(items[i], float(distances[row, i]), bool(right[i])) for i in shown]
        examples.append(Example(probe, int(ranking.first_match[scored]), matches))
    return examples
