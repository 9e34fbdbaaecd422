"""From a labelled folder to a bundle."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from resight.bundles.bundle import Bundle, require_vacant, write_bundle
from resight.bundles.manifest import (
    Block,
    Checksum,
    Manifest,
    NetworkDescriptor,
    Training,
    projection_file,
)
from resight.datasets.dataset import Dataset, person_hashes
from resight.datasets.splits import split
from resight.descriptors.extractor import Extractor
from resight.descriptors.network.weights import load_network, weight_files
from resight.descriptors.runtimes import torch_runtime
from resight.domain.errors import InvalidInputError
from resight.domain.progress import Tracker
from resight.training.data import cycle_frames, fingerprint, hold_out, samples_of
from resight.training.loop import Progress, Trainer
from resight.training.presets import recipe_for
from resight.training.projections import describe, fit_projection
from resight.training.soften import soften

DESCRIPTORS: dict[NetworkDescriptor, dict[Block, float]] = {
    "walking-cycle": {"trunk": 1.0},
    "ffn-lomo": {"trunk": 0.8, "ffn": 0.6, "lomo": 1.0},
}
"""A narrow fusion layer cannot carry all that the trunk found, so the trunk's block stays too.
The last that a network can make is its default."""


@dataclass(frozen=True)
class Run:
    dataset: Dataset
    out: Path
    checkpoint: Path
    preset: str
    minutes: float
    seed: int
    command: str
    start: Bundle | None = None


def train(run: Run, report: Callable[[Progress], None], track: Tracker) -> Bundle:
    """Train, or go on from the checkpoint, and write the bundle. Test people are never read."""
    if not run.checkpoint.exists():
        require_vacant(run.out)
    recipe = recipe_for(run.preset)
    if run.start and run.start.manifest.architecture != recipe.architecture:
        detail = f"{run.start.folder} is another network than the preset {run.preset} trains"
        raise InvalidInputError("other_network", detail)
    earlier = run.start.manifest.training if run.start else None
    sightings = split(run.dataset, run.seed).train
    learn, held = hold_out(cycle_frames(track(sightings, description="Choosing frames")), run.seed)
    samples = samples_of(learn)
    origin = run.start.manifest.network_hash if run.start else ""
    trainer = Trainer(
        samples, recipe, run.checkpoint, run.seed, fingerprint(samples, run.seed) + origin
    )
    start = load_network(run.start) if run.start else None
    if start:
        trainer.start_from(start)
    trainer.train(60 * run.minutes, report)
    if recipe.tuned_share < 1:
        soften(trainer.network, recipe, start, samples, run.seed)

    descriptors = dict(DESCRIPTORS)
    if not recipe.architecture.fusion:
        del descriptors["ffn-lomo"]
    wanted = list({block for weights in descriptors.values() for block in weights})
    extractor = Extractor(trainer.network, torch_runtime(trainer.network))
    learned = describe(extractor, samples, wanted, run.seed, track)
    checkable = len({(s.person, s.camera) for s in held}) > len({s.person for s in held}) > 1
    unseen = describe(extractor, samples_of(held), wanted, run.seed, track) if checkable else None
    files, figures = weight_files(trainer.network), {}
    for name in track(list(descriptors), description="Fitting projections"):
        weights = descriptors[name]
        projection, figures[name] = fit_projection(
            learned.labelled(weights), unseen.labelled(weights) if unseen else None
        )
        matrix = learned.emphasis(weights)[:, None] * projection.matrix
        files[projection_file(name)] = replace(projection, matrix=matrix).to_bytes(np.float16)

    manifest = Manifest(
        name=run.out.name,
        architecture=recipe.architecture,
        descriptors=descriptors,
        default_descriptor=list(descriptors)[-1],
        files={name: Checksum.of(content) for name, content in files.items()},
        training=Training(
            command=run.command,
            dataset=run.dataset.name,
            terms=run.dataset.terms,
            people=trainer.network.classifier.out_features,
            minutes=round(trainer.progress.seconds / 60, 1),
            steps=trainer.progress.steps,
            hard_sample_steps=trainer.progress.hard_steps,
            images_seen=trainer.progress.images,
            held_out=figures,
            people_hashes=sorted(
                {*person_hashes(sightings).values(), *(earlier.people_hashes if earlier else ())}
            ),
            earlier=earlier and earlier.model_copy(update={"people_hashes": []}),
        ),
    )
    return write_bundle(run.out, manifest, files)
