"""The rows of a table: every combination of the ablation options that were given."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, TypeVar, get_args, get_type_hints

from resight.bundles.manifest import Block, Manifest, NetworkDescriptor
from resight.descriptors.pooling import Pooling
from resight.domain.errors import InvalidInputError
from resight.domain.search import Distance
from resight.domain.selection import Sampling
from resight.matching.metrics.named import MetricName

Choice = TypeVar("Choice", bound=str)
MetricChoice = MetricName | Literal["bundle"]
Weights = tuple[tuple[Block, float], ...]

METRICS: tuple[MetricChoice, ...] = ("bundle", *get_args(MetricName))
UNFITTED = ("bundle", "l1", "l2", "cosine")
HISTOGRAMS = ("lomo", "elf16")


@dataclass(frozen=True)
class Column:
    """One block of a descriptor, with every option that changes its values."""

    block: Block
    sampling: Sampling
    pooling: Pooling
    layer: str | None


@dataclass(frozen=True)
class Variant:
    features: str
    weights: Weights
    sampling: Sampling
    pooling: Pooling
    layer: str | None
    metric: MetricChoice
    pca: int | None
    distance: Distance

    @property
    def fitted(self) -> bool:
        return self.metric not in UNFITTED

    @property
    def needs_network(self) -> bool:
        return any(block not in HISTOGRAMS for block, _ in self.weights)

    @property
    def columns(self) -> list[Column]:
        return [
            Column(block, self.sampling, self.pooling, self.layer if block == "trunk" else None)
            for block, _ in self.weights
        ]

    @property
    def options(self) -> dict[str, str | int | None]:
        """By their names on the command line."""
        return {
            "features": self.features,
            "selection": self.sampling.method,
            "frames-per-cycle": self.sampling.frames_per_cycle,
            "pooling": self.pooling,
            "layer": self.layer,
            "metric": self.metric,
            "pca": self.pca,
            "distance": self.distance,
        }


@dataclass(frozen=True)
class Sweep:
    """The options as they were typed. An empty one takes what serving uses."""

    features: Sequence[str] = ()
    selection: Sequence[str] = ()
    frames_per_cycle: Sequence[int] = ()
    pooling: Sequence[str] = ()
    layer: Sequence[str] = ()
    metric: Sequence[str] = ()
    pca: Sequence[int] = ()
    distance: Sequence[str] = ()

    @property
    def needs_bundle(self) -> bool:
        blocks = {block for features in self.features for block in features.split("+")}
        return not blocks or not blocks <= set(HISTOGRAMS)

    def variants(self, manifest: Manifest | None, seed: int) -> list[Variant]:
        """An option that a row cannot use is left out of that row, and is an error if none can."""
        if min((1, *self.frames_per_cycle, *self.pca)) < 1:
            raise _bad("--frames-per-cycle and --pca must be at least 1")
        default = [manifest.default_descriptor] if manifest else []
        methods = get_args(get_type_hints(Sampling)["method"])
        samplings = [
            Sampling(one_of("--selection", method, methods), frames, seed=seed)
            for method in self.selection or [Sampling.method]
            for frames in self.frames_per_cycle or [Sampling.frames_per_cycle]
        ]
        layers: Sequence[str | None] = self.layer or [None]
        sizes: Sequence[int | None] = self.pca or [None]
        rows = [
            Variant(features, weights, sampling, pooling, layer, metric, pca, distance)
            for features in self.features or default
            for weights in [_weights(features, manifest)]
            for sampling, pooling in product(samplings, self._poolings())
            for layer in (layers if "trunk" in dict(weights) else [None])
            for metric in self._metrics(features)
            for pca in (sizes if metric not in UNFITTED else [None])
            for distance in self._distances()
        ]
        if self.layer and not any(row.layer for row in rows):
            raise _bad("--layer needs features that include the trunk")
        if self.pca and not any(row.pca for row in rows):
            raise _bad(f"--pca needs a fitted metric, and {', '.join(self.metric)} fits nothing")
        return list(dict.fromkeys(rows))

    def _poolings(self) -> list[Pooling]:
        return [one_of("--pooling", one, get_args(Pooling)) for one in self.pooling or ["max"]]

    def _distances(self) -> list[Distance]:
        return [one_of("--distance", one, get_args(Distance)) for one in self.distance or ["d_avg"]]

    def _metrics(self, features: str) -> list[MetricChoice]:
        stored = features in get_args(NetworkDescriptor) and not self.layer
        if "bundle" in self.metric and not stored:
            what = "another layer" if self.layer else features
            raise _bad(f"the model stores no projection for {what}: choose another --metric")
        default = "bundle" if stored and not self.pca else "kissme"
        return [one_of("--metric", one, METRICS) for one in self.metric or [default]]


def one_of(option: str, value: str, choices: Sequence[Choice]) -> Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise _bad(f"{option} cannot be {value!r}: use one of {', '.join(choices)}")


def _weights(features: str, manifest: Manifest | None) -> Weights:
    descriptors = manifest.descriptors if manifest else {}
    for name, weights in descriptors.items():
        if name == features:
            return tuple(weights.items())
    blocks = get_args(Block)
    if not set(features.split("+")) <= set(blocks):
        raise _bad(
            f"--features cannot be {features!r}: join any of {', '.join(blocks)} with +, "
            f"or name one of this model's descriptors ({', '.join(descriptors)})"
        )
    return tuple((block, 1.0) for block in blocks if block in features.split("+"))


def _bad(detail: str) -> InvalidInputError:
    return InvalidInputError("bad_option", detail)
