"""Choosing the frames that stand for a tracklet: by walking cycle, or else by equal segments."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from resight.descriptors.gait import (
    SHORTEST_SECONDS,
    SLOWEST_FPS,
    Doubt,
    Gait,
    flow_stride,
    measure_gait,
)
from resight.domain.arrays import Crop, Doubles, Flags, Ints
from resight.domain.errors import InvalidInputError
from resight.domain.selection import DEFAULT_FPS, Flow, Sampling, Selection

SEGMENT_FRAMES = 2.5
"""A short tracklet gives one frame in about this many."""
STRETCH_FLOWS = 64
"""Flow fields spent on each cycle wanted of a long tracklet: four or five steps."""
FEWEST_STRETCHES = 4
FAINT = 0.25
"""With less than this share of a good step's strength, the legs are hidden or at rest."""
UNEVEN = 1.75
"""A wait between two frames this many times the usual one, or as much shorter, breaks a rhythm."""

DOUBTS: dict[Doubt, str] = {
    "sparse": "The frame rate is too low to follow steps",
    "short": "The tracklet is too short to show a walking rhythm",
    "motionless": "The legs hardly move",
    "irregular": "The legs show no steady walking rhythm",
}
SERVING = Sampling()

Group = tuple[int, ...]


def select_frames(
    frames: Sequence[Crop], fps: float | None = None, sampling: Sampling = SERVING
) -> Selection:
    """Choose among `frames`, which are in order of time and may differ in size."""
    return choose_frames(len(frames), measure_tracklet(frames, fps, sampling), sampling)


def measure_tracklet(
    frames: Sequence[Crop], fps: float | None = None, sampling: Sampling = SERVING
) -> dict[range, Gait]:
    """Measure the whole tracklet or, of a long one, a stretch for each cycle wanted."""
    fps = DEFAULT_FPS if fps is None else fps
    if not frames:
        raise InvalidInputError("no_frames", "a tracklet needs at least one frame")
    stretches = _stretches([range(len(frames))], fps, sampling)
    return {stretch: measure_gait(frames, fps, stretch) for stretch in stretches}


def choose_frames(count: int, gaits: dict[range, Gait], sampling: Sampling = SERVING) -> Selection:
    """Choose among `count` frames, given what `measure_tracklet` found in them."""
    if count == 1:
        return Selection("still", "There is only one frame.", ((0,),))
    selection = _by_cycle(gaits, sampling) or _by_segment(count, gaits, sampling)
    if sampling.method != "cycle":
        return _baseline(count, selection, sampling)
    curves = ((one.times, one.energy, one.regularised) for one in gaits.values() if len(one.times))
    return replace(selection, flow=tuple(Flow(*np.round(one, 3).tolist()) for one in curves))


class Chooser:
    """`select_frames` for crops that come one by one, holding only those that it may yet choose.

    `numbers` are the frames of the footage that they will come from, so that gaps are known.
    """

    def __init__(self, numbers: Ints, fps: float, sampling: Sampling) -> None:
        steps = np.diff(numbers)
        # A tracker that was given every other frame has a lower rate, not gaps.
        stride = int(np.percentile(steps, 50, method="lower")) if len(steps) else 1
        self.crops: dict[int, Crop] = {}
        self.seen = 0
        self._fps, self._sampling = fps / stride, sampling
        self._ahead = _stretches(_runs(steps != stride), self._fps, sampling)
        self._steps_each = sampling.max_cycles // len(self._ahead)
        self._gaits: dict[range, Gait] = {}
        self._times: list[float] = []
        count = len(numbers)
        self._kept = set(chain(*_segments(range(count), sampling)))
        if sampling.method != "cycle":
            self._kept = set(range(count))
        self._kept |= {0, *(count >> halvings for halvings in range(3, 8))}  # for an early end
        if self._fps < SLOWEST_FPS:
            self._gaits = {part: measure_gait([], self._fps, part) for part in self._ahead}
            self._ahead = []

    def add(self, time: float, cut: Callable[[], Crop]) -> None:
        """Take the next frame, at `time` seconds. `cut` is called only if its crop is needed."""
        index, self.seen = self.seen, self.seen + 1
        measured = bool(self._ahead) and index in self._ahead[0]
        if measured or index in self._kept:
            self.crops[index] = cut()
        if measured:
            self._times.append(time)
            if index == self._ahead[0][-1]:
                self._measure()
                self.crops = {at: crop for at, crop in self.crops.items() if at in self._kept}

    def choose(self) -> Selection:
        """Choose among the frames seen, which are fewer than planned if the footage ended."""
        if self._times:
            self._measure()
        if self._gaits or self.seen == 1:
            selection = choose_frames(self.seen, self._gaits, self._sampling)
            if self.crops.keys() >= set(selection.frames):
                return selection
        held = sorted(self.crops)
        groups = _segments(range(len(held)), self._sampling)
        reason = "The footage ends before the track does, so frames were spread over what it shows."
        return Selection("segments", reason, tuple(tuple(held[i] for i in g) for g in groups))

    def _measure(self) -> None:
        start, times, self._times = self._ahead.pop(0).start, self._times, []
        # At a variable frame rate, a pause or a change of rate is a gap too.
        waits = np.diff(times)
        usual = np.median(waits) if len(waits) else 0
        run = max(_runs((waits > UNEVEN * usual) | (waits < usual / UNEVEN)), key=len)
        fps = (len(run) - 1) / (times[run[-1]] - times[run[0]]) if len(run) > 1 else self._fps
        if math.isclose(fps, self._fps, rel_tol=0.02):  # timestamps are rounded
            fps = self._fps
        stretch = range(start + run.start, start + run.stop)
        gait = measure_gait([self.crops[index] for index in stretch], fps, range(len(stretch)))
        self._gaits[stretch] = gait = replace(gait, times=gait.times + stretch.start)
        each = self._sampling.frames_per_cycle
        groups = [_at_phases(gait, step, each) for step in _steps(gait, stretch, self._steps_each)]
        self._kept.update(*groups or [_spread(stretch, each)])


def check_choice(fps: float, sampling: Sampling) -> None:
    if not 0 < fps < math.inf:
        raise InvalidInputError("bad_fps", f"fps must be a number above 0, not {fps}")
    if min(sampling.frames_per_cycle, sampling.max_cycles) < 1:
        raise InvalidInputError("bad_sampling", "cycles and frames a cycle must be at least 1")


def _runs(gaps: Flags) -> list[range]:
    """`gaps` is [frames - 1]: whether a frame and the next belong to different runs."""
    edges = [0, *(np.flatnonzero(gaps) + 1).tolist(), len(gaps) + 1]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _stretches(runs: list[range], fps: float, sampling: Sampling) -> list[range]:
    """Return where to look for a cadence, in order. No stretch leaves its unbroken run."""
    check_choice(fps, sampling)
    count, length = runs[-1].stop, STRETCH_FLOWS * flow_stride(fps)
    if count <= length * max(sampling.max_cycles, FEWEST_STRETCHES):
        longest = sorted(runs, key=len, reverse=True)[: sampling.max_cycles]
        telling = [run for run in longest if len(run) >= SHORTEST_SECONDS * fps]
        return sorted(telling or longest[:1], key=lambda run: run.start)
    stretches = []
    for part in _split(range(count), sampling.max_cycles):
        run = max((range(max(r.start, part.start), min(r.stop, part.stop)) for r in runs), key=len)
        stretches.append(run[max(0, len(run) - length) // 2 :][:length])
    return stretches


def _by_cycle(gaits: dict[range, Gait], sampling: Sampling) -> Selection | None:
    cycles: list[Group] = []
    periods: list[float] = []
    for stretch, gait in gaits.items():
        steps = _steps(gait, stretch, sampling.max_cycles // len(gaits))
        if steps and gait.step_frames:
            cycles += [_at_phases(gait, step, sampling.frames_per_cycle) for step in steps]
            periods.append(gait.step_frames)
        else:  # this part of a long tracklet may be its only view from the front
            cycles.append(_spread(stretch, sampling.frames_per_cycle))
    if 2 * len(periods) < len(gaits):
        return None
    period = float(np.median(periods))
    reason = (
        f"A step takes about {period:.0f} frames, so frames were taken at even points of a step"
    )
    if len(periods) < len(gaits):
        reason += ", or spread evenly where the rhythm is lost"
    return Selection("cycle", f"{reason}.", tuple(cycles), round(period, 2))


def _steps(gait: Gait, stretch: range, most: int) -> list[int]:
    """Return the phases at which up to `most` whole, clear steps begin, spread over `stretch`."""
    if gait.step_frames is None:
        return []
    starts = np.arange(math.ceil(gait.phase[0]), math.floor(gait.phase[-1]))
    middles = np.interp(starts + 0.5, gait.phase, gait.times)
    # A sudden halt makes the band ring, so swing alone would find steps in the pause after it.
    flows = np.interp(middles, gait.times, gait.regularised).clip(0)
    strengths = flows * np.interp(middles, gait.times, gait.swing)
    clear = strengths >= FAINT * np.percentile(strengths, 75)
    # Going by time, not by count, one more step found at an end does not shift all the others.
    wanted = min(most, int(clear.sum()))
    targets = stretch.start + (np.arange(wanted) + 0.5) * len(stretch) / wanted
    return [int(starts[clear][index]) for index in _nearest(middles[clear], targets)]


def _nearest(times: Doubles, targets: Doubles) -> list[int]:
    """Give each rising target the position of a rising time of its own."""
    taken: list[int] = []
    for to_come, target in zip(reversed(range(len(targets))), targets, strict=True):
        first = taken[-1] + 1 if taken else 0
        taken.append(first + int(np.abs(times[first : len(times) - to_come] - target).argmin()))
    return taken


def _at_phases(gait: Gait, step: int, count: int) -> Group:
    """Four are the maximum, the minimum and the midpoints. A step of few frames gives fewer."""
    times = np.interp(step + np.arange(count) / count, gait.phase, gait.times)
    return tuple(sorted({round(float(time)) for time in times}))


def _by_segment(count: int, gaits: dict[range, Gait], sampling: Sampling) -> Selection:
    """The paper draws these at random for MARS. Here one upload always gives one answer."""
    doubt = Counter(gait.doubt for gait in gaits.values() if gait.doubt).most_common(1)[0][0]
    reason = f"{DOUBTS[doubt]}, so frames were spread evenly."
    return Selection("segments", reason, _segments(range(count), sampling))


def _segments(frames: range, sampling: Sampling) -> tuple[Group, ...]:
    fitting = int(len(frames) / (SEGMENT_FRAMES * sampling.frames_per_cycle) + 0.5)
    parts = min(max(1, fitting), sampling.max_cycles)
    return tuple(_spread(part, sampling.frames_per_cycle) for part in _split(frames, parts))


def _baseline(count: int, proposed: Selection, sampling: Sampling) -> Selection:
    """The paper's Table 2. K and the number of descriptors are those of the proposed method."""
    wanted = len(proposed.frames)
    chance = random.Random(f"{sampling.seed} {count}")
    if sampling.method == "random":
        frames = sorted(chance.sample(range(count), wanted))
        reason = "Frames were drawn at random from the whole tracklet, as asked."
    elif sampling.method == "segments":
        frames = [chance.choice(part) for part in _split(range(count), wanted)]
        reason = "One frame was drawn at random from each equal segment, as asked."
    else:
        frames = list(range(count))
        reason = "Every frame was used, as asked."
    parts = _split(range(len(frames)), min(len(proposed.cycles), len(frames)))
    groups = tuple(tuple(frames[part.start : part.stop]) for part in parts)
    return Selection(sampling.method, reason, groups, proposed.step_frames)


def _split(frames: range, parts: int) -> list[range]:
    edges = (len(frames) * part // parts for part in range(parts + 1))
    return [frames[start:stop] for start, stop in pairwise(edges)]


def _spread(frames: range, most: int) -> Group:
    count = min(most, len(frames))
    return tuple(frames[(2 * part + 1) * len(frames) // (2 * count)] for part in range(count))
