"""Which frames of a tracklet stand for it, and why."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_FPS = 25.0
MAX_CYCLES = 4
"""Cycles kept of one upload. Each costs four network passes, and neighbours say much the same."""


@dataclass(frozen=True)
class Sampling:
    """The defaults are what serving uses; the rest are the paper's ablations."""

    method: Literal["cycle", "random", "segments", "all"] = "cycle"
    frames_per_cycle: int = 4
    max_cycles: int = MAX_CYCLES
    seed: int = 0


Profile = Literal["fast", "accurate"]
PROFILES: dict[Profile, Sampling] = {"fast": Sampling(max_cycles=2), "accurate": Sampling()}


@dataclass(frozen=True)
class Selection:
    method: Literal["still", "cycle", "random", "segments", "all"]
    reason: str
    cycles: tuple[tuple[int, ...], ...]
    """Frame numbers from 0. Each inner group is pooled into one descriptor."""
    step_frames: float | None = None
    """The length of one step, where a cadence was found."""

    @property
    def frames(self) -> list[int]:
        return sorted({frame for cycle in self.cycles for frame in cycle})
