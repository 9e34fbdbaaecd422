"""A trained network's shipped projections: fitted on its people, shrunk as held-out ones prefer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from resight.bundles.manifest import Block
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor, join
from resight.descriptors.pooling import Blocks
from resight.domain.arrays import Floats, Ints
from resight.domain.progress import Tracker
from resight.matching.metrics.interface import Labelled
from resight.matching.metrics.kissme import Kissme
from resight.matching.metrics.pairs import pair_covariances
from resight.matching.pca import pca
from resight.matching.projection import Projection
from resight.matching.ranking import rank
from resight.media.images import read_crop
from resight.training.augment import augment
from resight.training.batches import FRAMES_PER_PERSON, Samples

FIT_FRAMES = 4_000
DIMENSIONS = 256
NOVELTY = 10.0
EMPHASIS: dict[Block, float] = {"lomo": 0.5}
"""Raw colour moves most between cameras. It earns its full weight once a site has adapted."""
SHRINKAGES = (1.0, 0.3, 3.0)
"""The first is used where nobody is held out."""


@dataclass(frozen=True)
class Described:
    blocks: Blocks
    people: Ints
    cameras: Ints

    def labelled(self, weights: Mapping[Block, float]) -> Labelled:
        return Labelled(
            join(self.blocks, weights) * self.emphasis(weights), self.people, self.cameras
        )

    def emphasis(self, weights: Mapping[Block, float]) -> Floats:
        """What each dimension is scaled by, for the shipped projection alone."""
        widths = [self.blocks[name].shape[1] for name in weights]
        return np.repeat(np.array([EMPHASIS.get(name, 1) for name in weights], np.float32), widths)


def describe(
    extractor: Extractor, samples: Samples, wanted: list[Block], seed: int, track: Tracker
) -> Described:
    """Describe a few augmented frames of each person in each camera, singly and pooled.

    The projection thereby learns to ignore both a change of lighting and the shift that max
    pooling adds, so a still can find a tracklet.
    """
    rng = np.random.default_rng(seed)
    views = samples.people * (samples.cameras.max() + 1) + samples.cameras
    groups = [rng.permutation(np.flatnonzero(views == view)) for view in np.unique(views)]
    spare = FIT_FRAMES - len(groups)  # every view gives one frame; some give a whole cycle
    for index in rng.permutation(len(groups)):
        groups[index] = groups[index][: FRAMES_PER_PERSON if spare > 0 else 1]
        spare -= len(groups[index]) - 1
    groups = groups[:FIT_FRAMES]
    found: list[Blocks] = []
    rows: list[int] = []
    for first in track(range(0, len(groups), 32), description="Describing"):
        tracklets = []
        for group in groups[first : first + 32]:
            cycles = [[n] for n in range(len(group))] + [list(range(len(group)))] * (len(group) > 1)
            crops = [augment(read_crop(samples.paths[row]), rng) for row in group]
            tracklets.append(ChosenFrames(crops, cycles))
            rows += [group[0]] * len(cycles)
        found += extractor.blocks(tracklets, wanted)
    blocks = {name: np.concatenate([one[name] for one in found]) for name in wanted}
    return Described(blocks, samples.people[rows], samples.cameras[rows])


def fit_projection(
    learn: Labelled, held_out: Labelled | None
) -> tuple[Projection, dict[str, float]]:
    """Return the projection, and its shrinkage and held-out scores where there are any."""
    basis = pca(learn.vectors, DIMENSIONS)
    covariances = pair_covariances(replace(learn, vectors=basis.transform(learn.vectors)))

    def solved(shrinkage: float) -> Projection:
        metric = Kissme(None, DIMENSIONS, shrinkage, NOVELTY).solve(*covariances)
        return replace(basis.then(metric), normalised=True)

    if held_out is None:
        return solved(SHRINKAGES[0]), {"shrinkage": SHRINKAGES[0]}
    candidates = []
    for shrinkage in SHRINKAGES:
        projection = solved(shrinkage)
        embeddings = projection.transform(held_out.vectors)
        labels = (held_out.people, held_out.cameras)
        scores = rank(1 - embeddings @ embeddings.T, *labels, *labels)
        figures = {"rank1": scores.cmc(1), "mAP": scores.mean_average_precision}
        candidates.append((projection, {"shrinkage": shrinkage} | figures))
    return max(candidates, key=lambda candidate: candidate[1]["mAP"])
