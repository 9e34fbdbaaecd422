"""What passes between the API process and its worker. Importing this loads no network."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from resight.bundles.manifest import NetworkDescriptor
from resight.domain.errors import ResightError
from resight.domain.selection import Selection
from resight.domain.uploads import Upload


@dataclass(frozen=True)
class Task:
    purpose: Literal["probe", "tracklet", "stills"]
    """`stills` gives a tracklet for each upload. Probes go before other work."""
    uploads: list[Upload]
    descriptor: NetworkDescriptor
    fps: float | None = None
    keep_frames: bool = False


@dataclass(frozen=True)
class Description:
    descriptors: NDArray[np.float16]
    """[cycles, dimensions], at the precision that is stored."""
    selection: Selection
    frames: int
    kept: list[bytes]
    """JPEGs of `selection.frames`, if they were asked for."""


Outcome = list[Description] | ResightError
