"""What an evaluation found, as a table and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean, stdev
from typing import Any

from resight.datasets.dataset import Sighting
from resight.evaluation.variants import Variant

RANKS = (1, 5, 10, 20)
CURVE_RANKS = 50


@dataclass(frozen=True)
class Score:
    """Of one search, as shares from 0 to 1."""

    search: str
    probes: int
    gallery: int
    cmc: list[float]
    """From rank 1."""
    mean_average_precision: float


@dataclass(frozen=True)
class Fit:
    """What a metric learned from."""

    people: int
    samples: int
    sightings: int
    sightings_available: int


@dataclass(frozen=True)
class Match:
    sighting: Sighting
    distance: float
    right: bool


@dataclass(frozen=True)
class Example:
    probe: Sighting
    first_match: int
    matches: list[Match]


@dataclass(frozen=True)
class Outcome:
    """Of one variant in one trial."""

    seed: int
    fit: Fit | None
    scores: list[Score]

    @property
    def curve(self) -> list[float]:
        return _mean_curve([score.cmc for score in self.scores])

    @property
    def figures(self) -> dict[str, float]:
        precision = fmean(score.mean_average_precision for score in self.scores)
        return {f"rank-{rank}": self.curve[rank - 1] for rank in RANKS} | {"mAP": precision}


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float | None
    """The sample standard deviation over splits. One split has none."""

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f}" + ("" if self.std is None else f" ± {100 * self.std:.1f}")


@dataclass
class Row:
    variant: Variant
    outcomes: list[Outcome] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    chosen_by: dict[str, int] = field(default_factory=dict)
    """How many test tracklets had their frames chosen by each method."""

    @property
    def curve(self) -> list[float]:
        return _mean_curve([outcome.curve for outcome in self.outcomes])

    @property
    def figures(self) -> dict[str, Spread]:
        trials = [outcome.figures for outcome in self.outcomes]
        columns = {name: [trial[name] for trial in trials] for name in trials[0]}
        return {
            name: Spread(fmean(values), stdev(values) if len(values) > 1 else None)
            for name, values in columns.items()
        }


@dataclass(frozen=True)
class Results:
    dataset: str
    terms: str
    protocol: str
    settings: dict[str, Any]
    rows: list[Row]

    @property
    def shown_options(self) -> list[str]:
        """The features, the metric, and whatever else tells the rows apart."""
        options = [row.variant.options for row in self.rows]
        varying = {name for name in options[0] if len({one[name] for one in options}) > 1}
        return [name for name in options[0] if name in {"features", "metric"} | varying]

    def cells(self, row: Row) -> list[str]:
        return [str(row.variant.options[name] or "-") for name in self.shown_options]

    def label(self, row: Row) -> str:
        options = row.variant.options
        return ", ".join(f"{name} {options[name]}" for name in self.shown_options if options[name])

    @property
    def notes(self) -> list[str]:
        """What a reader of the table alone would miss."""
        notes = []
        for row in self.rows:
            fit = row.outcomes[0].fit
            if fit and fit.sightings < fit.sightings_available:
                notes.append(
                    f"To bound time and memory, {row.variant.metric} on {row.variant.features} "
                    f"was fitted on {fit.sightings:,} of {fit.sightings_available:,} "
                    "training sightings."
                )
            if row.variant.sampling.method == "cycle" and "segments" in row.chosen_by:
                notes.append(
                    f"{row.chosen_by['segments']:,} of {sum(row.chosen_by.values()):,} test "
                    "tracklets showed no walking rhythm, and were cut into equal segments."
                )
        tracklets = any(row.chosen_by for row in self.rows)
        if not tracklets and {"selection", "frames-per-cycle", "pooling"} & {*self.shown_options}:
            notes.append("These are stills, so the choice and pooling of frames change nothing.")
        return list(dict.fromkeys(notes))

    def as_json(self) -> dict[str, Any]:
        rows = [
            {
                "options": row.variant.options,
                "weights": dict(row.variant.weights),
                "figures": {name: asdict(spread) for name, spread in row.figures.items()},
                "cmc": row.curve,
                "chosen_by": row.chosen_by,
                "splits": [asdict(outcome) | outcome.figures for outcome in row.outcomes],
            }
            for row in self.rows
        ]
        about = {"dataset": self.dataset, "terms": self.terms, "protocol": self.protocol}
        return about | {"settings": self.settings, "notes": self.notes, "rows": rows}


def _mean_curve(curves: Sequence[list[float]]) -> list[float]:
    return [fmean(shares) for shares in zip(*curves, strict=True)]
