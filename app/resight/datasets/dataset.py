"""What every layout is read into."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sighting:
    """One person seen once by one camera: a still, or a tracklet's frames in order."""

    person: str
    camera: str
    frames: tuple[Path, ...]


@dataclass(frozen=True)
class Split:
    train: tuple[Sighting, ...]
    probes: tuple[Sighting, ...]
    gallery: tuple[Sighting, ...]


@dataclass(frozen=True)
class Dataset:
    name: str
    sightings: tuple[Sighting, ...]
    official: Split | None = None
    """The authors' own split. Without one, people are split in half at random."""
    terms: str = ""
    """Credit and terms of use, which carry over to a model trained on it."""


def people(sightings: Iterable[Sighting]) -> list[str]:
    return sorted({sighting.person for sighting in sightings})
