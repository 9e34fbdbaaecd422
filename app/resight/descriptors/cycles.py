"""Choosing the frames that stand for a tracklet: by walking cycle, or else by equal segments."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from resight.descriptors.gait import Doubt, Gait, flow_stride, measure_gait
from resight.domain.arrays import Crop, Doubles
from resight.domain.errors import InvalidInputError
from resight.domain.selection import DEFAULT_FPS, Sampling, Selection

SEGMENT_FRAMES = 10
STRETCH_FLOWS = 64
"""Flow fields spent on each cycle wanted of a long tracklet: four or five steps."""
FEWEST_STRETCHES = 4
FAINT = 0.25
"""With less than this share of a good step's strength, the legs are hidden or at rest."""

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
    if not 0 < fps < math.inf:
        raise InvalidInputError("bad_fps", f"fps must be a number above 0, not {fps}")
    if min(sampling.frames_per_cycle, sampling.max_cycles) < 1:
        raise InvalidInputError("bad_sampling", "cycles and frames a cycle must be at least 1")
    length = STRETCH_FLOWS * flow_stride(fps)
    stretches = [range(len(frames))]
    if len(frames) > length * max(sampling.max_cycles, FEWEST_STRETCHES):
        parts = _split(range(len(frames)), sampling.max_cycles)
        stretches = [part[(len(part) - length) // 2 :][:length] for part in parts]
    return {stretch: measure_gait(frames, fps, stretch) for stretch in stretches}


def choose_frames(count: int, gaits: dict[range, Gait], sampling: Sampling = SERVING) -> Selection:
    """Choose among `count` frames, given what `measure_tracklet` found in them."""
    if count == 1:
        return Selection("still", "There is only one frame.", ((0,),))
    selection = _by_cycle(gaits, sampling) or _by_segment(count, gaits, sampling)
    return selection if sampling.method == "cycle" else _baseline(count, selection, sampling)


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
    segments = min(max(1, (count + SEGMENT_FRAMES // 2) // SEGMENT_FRAMES), sampling.max_cycles)
    groups = (_spread(part, sampling.frames_per_cycle) for part in _split(range(count), segments))
    doubt = Counter(gait.doubt for gait in gaits.values() if gait.doubt).most_common(1)[0][0]
    return Selection("segments", f"{DOUBTS[doubt]}, so frames were spread evenly.", tuple(groups))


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
