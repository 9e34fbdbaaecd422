"""What passes between the API process and its worker. Importing this loads no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.errors import ResightError
from resight.domain.selection import Selection
from resight.domain.uploads import Upload

Purpose = Literal["probe", "tracklet", "stills", "kept"]
"""Probes go first. `stills` gives a tracklet for each upload, and `kept` one for each selection."""


@dataclass(frozen=True)
class Task:
    purpose: Purpose
    uploads: list[Upload]
    model: Path
    descriptor: NetworkDescriptor
    fps: float | None = None
    keep_frames: bool = False
    selections: Sequence[Selection] = ()
    """For `kept`, whose uploads are these selections' frames, one after another."""


@dataclass(frozen=True)
class Description:
    descriptors: NDArray[np.float16]
    """[cycles, dimensions], at the precision that is stored."""
    selection: Selection
    frames: int
    kept: list[bytes]
    """JPEGs of `selection.frames`, if they were asked for."""


Outcome = list[Description] | ResightError
