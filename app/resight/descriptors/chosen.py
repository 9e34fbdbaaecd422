"""The frames of one tracklet that a descriptor is computed from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from resight.domain.arrays import Crop
from resight.domain.selection import Selection


@dataclass(frozen=True)
class ChosenFrames:
    crops: list[Crop]
    """In the order of `Selection.frames`, each once even where cycles share it."""
    cycles: list[list[int]]
    """Positions in `crops`."""

    @classmethod
    def of(
        cls, frames: Sequence[Crop] | Mapping[int, Crop], selection: Selection
    ) -> "ChosenFrames":
        position = {frame: index for index, frame in enumerate(selection.frames)}
        cycles = [[position[frame] for frame in cycle] for cycle in selection.cycles]
        return cls([frames[frame] for frame in position], cycles)
