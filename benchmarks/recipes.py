"""A short trial of training settings, scored on people and cameras that it never saw.

Run as `python -m benchmarks.recipes DATA MINUTES CAMERA,CAMERA SETTING=VALUE ...`. It reads the
training split alone. So few people are learned that minutes overfit them, as hours do a whole set.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from resight.datasets.dataset import people
from resight.datasets.layouts import read_dataset
from resight.datasets.splits import split
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor
from resight.descriptors.runtimes import torch_runtime
from resight.matching.ranking import rank
from resight.media.images import read_crop
from resight.training.data import samples_of
from resight.training.loop import Trainer
from resight.training.presets import PRESETS, Recipe

LEARNED, SCORED = 90, 300


def main(data: str, minutes: str, cameras: str, *settings: str) -> None:
    sightings, unseen = split(read_dataset(Path(data)), 0).train, cameras.split(",")
    order = np.random.default_rng(0).permutation(people(sightings))
    learned, scored = set(order[:LEARNED]), set(order[-SCORED:])
    learn = samples_of([s for s in sightings if s.person in learned and s.camera not in unseen])
    recipe = Recipe(**dict(PRESETS["dinov2-small"]) | dict(one.split("=") for one in settings))
    with tempfile.TemporaryDirectory() as scratch:
        trainer = Trainer(learn, recipe, Path(scratch, "checkpoint"), 0, "trial")
        trainer.train(60 * float(minutes), lambda _: None)

    views = list({(s.person, s.camera): s for s in sightings if s.person in scored}.values())
    test, probes = samples_of(views), np.isin([s.camera for s in views], unseen)
    stills = [ChosenFrames([read_crop(path)], [[0]]) for path in test.paths]
    blocks = Extractor(trainer.network, torch_runtime(trainer.network)).blocks(stills, ["trunk"])
    vectors = np.concatenate([one["trunk"] for one in blocks])
    labels = (test.people[probes], test.cameras[probes], test.people, test.cameras)
    scores = rank(1 - vectors[probes] @ vectors.T, *labels)
    print(
        f"{settings}: {trainer.progress.steps} steps, {probes.sum()} probes, "
        f"rank-1 {scores.cmc(1):.3f}, mAP {scores.mean_average_precision:.3f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
