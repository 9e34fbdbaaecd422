"""Which frames of a tracklet stand for it, and why."""

from dataclasses import dataclass, field
from typing import Any, Literal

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
PROFILES: dict[Profile, Sampling] = {"fast": Sampling(frames_per_cycle=2), "accurate": Sampling()}


@dataclass(frozen=True)
class Flow:
    """The flow energy profile of one stretch of frames."""

    frames: list[float]
    energy: list[float]
    regularised: list[float]


@dataclass(frozen=True)
class Selection:
    method: Literal["still", "cycle", "random", "segments", "all"]
    reason: str
    cycles: tuple[tuple[int, ...], ...]
    """Frame numbers from 0. Each inner group is pooled into one descriptor."""
    step_frames: float | None = None
    """The length of one step, where a cadence was found."""
    flow: tuple[Flow, ...] = field(default=(), compare=False, repr=False)

    def summary(self) -> dict[str, Any]:
        """What a tracklet's record holds. The flow is many times larger, and is kept apart."""
        return {name: value for name, value in vars(self).items() if name != "flow"}

    @property
    def frames(self) -> list[int]:
        return sorted({frame for cycle in self.cycles for frame in cycle})
