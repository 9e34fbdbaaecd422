"""What every layout is read into."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from resight.media.paths import natural_key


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


def cameras(sightings: Iterable[Sighting]) -> list[str]:
    """In the order in which they probe one another: camera 2 comes before camera 10."""
    return sorted({sighting.camera for sighting in sightings}, key=natural_key)


def sighting_hash(sighting: Sighting) -> str:
    """Depends on the first frame's bytes alone, so it survives moving and relabelling."""
    return hashlib.sha256(sighting.frames[0].read_bytes()).hexdigest()[:16]


def person_hashes(sightings: Iterable[Sighting]) -> dict[str, str]:
    """Each person's lowest `sighting_hash`, which does not depend on the sightings' order."""
    hashes: dict[str, str] = {}
    for sighting in sightings:
        found = sighting_hash(sighting)
        hashes[sighting.person] = min(found, hashes.get(sighting.person, found))
    return hashes
