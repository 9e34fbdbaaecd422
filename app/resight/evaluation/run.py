"""From a data set and a sweep of options to results."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from resight.bundles.bundle import Bundle
from resight.datasets.dataset import Dataset, Sighting, cameras
from resight.domain.errors import InvalidInputError
from resight.domain.progress import Tracker
from resight.domain.selection import DEFAULT_FPS
from resight.domain.settings import Settings
from resight.evaluation.cache import Cache
from resight.evaluation.describer import VERSION, Describer
from resight.evaluation.protocols import Shots, Trial, plan_trials, refuse_seen_people
from resight.evaluation.results import Outcome, Results, Row
from resight.evaluation.scoring import Scorer
from resight.evaluation.variants import Column, Sweep, Variant, one_of


@dataclass(frozen=True)
class Run:
    dataset: Dataset
    sweep: Sweep
    settings: Settings
    cache: Path
    model: Path | None = None
    splits: int = 10
    seed: int = 0
    shots: str = "multi"
    fps: float = DEFAULT_FPS


def evaluate(run: Run, track: Tracker) -> Results:
    if not 0 < run.fps < math.inf:
        raise InvalidInputError("bad_fps", f"--fps must be a number above 0, not {run.fps}")
    shots = one_of("--shots", run.shots, get_args(Shots))
    bundle = Bundle.open(run.model) if run.model or run.sweep.needs_bundle else None
    variants = run.sweep.variants(bundle.manifest if bundle else None, run.seed)
    trials = plan_trials(run.dataset, run.splits, run.seed, shots)
    if bundle and any(variant.needs_network for variant in variants):
        refuse_seen_people(run.dataset, trials, bundle.manifest)
    with Cache.open(run.cache) as cache:
        describer = Describer(cache, bundle, run.fps, run.settings)
        tested = list(dict.fromkeys(s for trial in trials for one in trial.entries for s in one))
        describer.prepare(_needs(variants, trials, tested), track)
        numbers = {camera: n for n, camera in enumerate(cameras(run.dataset.sightings))}
        rows = _score(Scorer(describer, numbers), variants, trials, track)
        tracklets = [one for one in tested if len(one.frames) > 1]
        for row in rows:
            row.chosen_by = dict(Counter(describer.method(one, row.variant) for one in tracklets))
    dataset = run.dataset
    return Results(
        dataset.name, dataset.terms, _protocol(run, trials), _settings(run, bundle), rows
    )


def _needs(
    variants: Sequence[Variant], trials: Sequence[Trial], tested: Sequence[Sighting]
) -> dict[Sighting, set[Column]]:
    """Training sightings are described only for the variants that fit a metric."""
    fitted = {column for variant in variants if variant.fitted for column in variant.columns}
    every = {column for variant in variants for column in variant.columns}
    learned = {one: fitted for trial in trials for one in trial.train} if fitted else {}
    return learned | dict.fromkeys(tested, every)


def _score(
    scorer: Scorer, variants: Sequence[Variant], trials: Sequence[Trial], track: Tracker
) -> list[Row]:
    rows = [Row(variant) for variant in variants]
    # Rows that differ only in their set distance share a fit and its embeddings.
    shared: dict[Variant, list[Row]] = defaultdict(list)
    for row in rows:
        shared[replace(row.variant, distance="d_avg")].append(row)
    work = [(variant, trial) for variant in shared for trial in trials]
    for variant, trial in track(work, description="Scoring"):
        transform, fit = scorer.fit(variant, trial)
        sets = scorer.embed(variant, transform, trial.entries)
        for row in shared[variant]:
            scores, examples = scorer.score(row.variant, trial, sets)
            row.outcomes.append(Outcome(trial.seed, fit, scores))
            row.examples = row.examples or examples
    return rows


def _protocol(run: Run, trials: Sequence[Trial]) -> str:
    first = trials[0].searches
    several = any(len(entry) > 1 or len(entry[0].frames) > 1 for entry in trials[0].entries)
    shots = "multi-shot" if several else "single-shot"
    if run.dataset.official:
        sizes = f"{len(first[0].probes):,} probes in a gallery of {len(first[0].gallery):,}"
        return f"the authors' split, {shots}, {sizes}"
    splits = f"{len(trials)} half split{'s' * (len(trials) > 1)} from seed {run.seed}"
    pairs = f"the mean of {len(first)} camera pairs" if len(first) > 1 else first[0].name
    tested = len({entry[0].person for entry in trials[0].entries})
    return f"{splits}, {tested:,} test people, {shots}, {pairs}"


def _settings(run: Run, bundle: Bundle | None) -> dict[str, Any]:
    settings = {"version": VERSION, "seed": run.seed, "shots": run.shots, "fps": run.fps}
    if not bundle:
        return settings
    weights = " ".join(
        bundle.manifest.files[name].sha256[:12]
        for name in bundle.manifest.architecture.weight_files
    )
    return settings | {"model": bundle.manifest.name, "weights": weights}
