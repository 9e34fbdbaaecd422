import io
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from resight.descriptors.cycles import select_frames
from resight.domain.errors import InvalidInputError
from resight.domain.selection import Sampling
from resight.media.figures import walk
from resight.media.images import read_crop
from resight.media.resize import resize

WALK = walk(1, frames=104)
"""Eight steps of 13 frames, so it can be repeated without a seam in the stride."""


def noise(count, seed=0):
    return list(np.random.default_rng(seed).integers(0, 256, (count, 32, 16, 3), np.uint8))


def phase_errors(selection, steps_at, count=4):
    """In steps, from where the legs cross and from the equal parts of a step after it."""
    found = np.array([[steps_at(frame) for frame in cycle] for cycle in selection.cycles])
    return np.abs(found - np.round(found[:, :1]) - np.arange(count) / count)


@pytest.mark.parametrize(
    ("person", "fps", "step", "phase", "size"),
    [
        (0, 25, 9.0, 0.0, (128, 64)),
        (1, 25, 11.3, 0.2, (256, 128)),
        (2, 25, 13.0, 0.45, (64, 32)),
        (3, 25, 15.5, 0.7, (100, 37)),
        (5, 25, 20.0, 0.9, (128, 64)),
        (10, 30, 15.0, 0.3, (128, 64)),
        (6, 15, 8.2, 0.6, (48, 24)),
        (8, 50, 27.0, 0.8, (128, 64)),
        (9, 120, 64.0, 0.5, (64, 32)),
    ],
)
def test_finds_the_period_and_phase_of_a_figure(person, fps, step, phase, size):
    selection = select_frames(walk(person, person, round(5.5 * step), step, phase, size), fps)
    assert selection.method == "cycle"
    assert selection.step_frames == pytest.approx(step, rel=0.04)
    assert len(selection.cycles) == 4
    assert phase_errors(selection, lambda frame: phase + frame / step).max() < 0.08 + 0.5 / step


def test_most_outfits_show_their_cadence_within_five_steps():
    steps = [select_frames(walk(n, n, 65, phase=n / 7)).step_frames for n in range(20)]
    found = [step for step in steps if step]
    assert len(found) >= 17
    assert found == pytest.approx([13] * len(found), rel=0.06)


@pytest.mark.parametrize("count", [1, 2, 6, 10])
def test_other_counts_are_equal_parts_of_a_step(count):
    selection = select_frames(WALK, sampling=Sampling(frames_per_cycle=count))
    assert phase_errors(selection, lambda frame: frame / 13, count).max() < 0.1


def test_follows_a_walker_who_slows_down():
    steps = np.cumsum(1 / np.linspace(11, 17, 150))
    poses = walk(2, frames=128, step_frames=64)
    frames = [poses[round(64 * step) % 128] for step in steps]
    selection = select_frames(frames, sampling=Sampling(max_cycles=20))
    assert len(selection.cycles) >= 9
    assert phase_errors(selection, steps.__getitem__).max() < 0.13


def test_sees_through_boxes_that_shake_and_change_size():
    rng = np.random.default_rng(0)
    margins = rng.integers(1, 6, (len(WALK), 2))
    frames = [
        crop[y : y - 6, x : x - 7 + y % 2] for crop, (y, x) in zip(WALK, margins, strict=True)
    ]
    assert phase_errors(select_frames(frames), lambda frame: frame / 13).max() < 0.15


def test_takes_no_cycle_from_a_pause():
    selection = select_frames(WALK[:65] + walk(1, frames=80, step_frames=math.inf))
    assert selection.method == "cycle"
    assert max(selection.frames) < 70


def test_coding_loss_moves_no_choice_by_more_than_a_frame():
    def recoded(crop):
        Image.fromarray(crop).save(file := io.BytesIO(), "JPEG", quality=60)
        return np.asarray(Image.open(file))

    frames = WALK[:96]  # at 104, two steps tie for each place, and either may be taken
    before, after = select_frames(frames), select_frames([recoded(crop) for crop in frames])
    assert np.abs(np.subtract(before.cycles, after.cycles)).max() <= 1


class Watched(list):
    reads = 0

    def __getitem__(self, index):
        self.reads += 1
        return super().__getitem__(index)


def test_a_long_tracklet_is_covered_with_bounded_work():
    frames = Watched((WALK * 97)[:10_000])
    selection = select_frames(frames)
    assert [cycle[0] // 2500 for cycle in selection.cycles] == [0, 1, 2, 3]
    assert phase_errors(selection, lambda frame: frame / 13).max() < 0.1
    assert frames.reads <= 256


def test_a_long_tracklet_keeps_its_part_without_a_rhythm():
    selection = select_frames(WALK * 3 + noise(104))
    assert selection.method == "cycle"
    assert min(selection.cycles[-1]) >= 312
    assert "rhythm is lost" in selection.reason


@pytest.mark.parametrize(
    ("count", "fps", "cycles", "cause"),
    [
        (3, None, ((0, 1, 2),), "too short"),
        (12, None, ((1, 4, 7, 10),), "too short"),
        (24, None, ((1, 4, 7, 10), (13, 16, 19, 22)), "too short"),
        (16, 1000, ((1, 3, 5, 7), (9, 11, 13, 15)), "too short"),
        (64, 7, tuple(tuple(range(n + 2, n + 16, 4)) for n in (0, 16, 32, 48)), "rate is too low"),
    ],
)
def test_short_or_sparse_gives_segments_without_reading_a_frame(count, fps, cycles, cause):
    frames = Watched(WALK[:count])
    selection = select_frames(frames, fps)
    assert (selection.method, selection.cycles, selection.step_frames) == ("segments", cycles, None)
    assert cause in selection.reason
    assert frames.reads == 0


def test_one_frame_is_a_still():
    selection = select_frames(WALK[:1])
    assert (selection.method, selection.cycles) == ("still", ((0,),))


@pytest.mark.parametrize("frames", [walk(3, frames=60, step_frames=math.inf), WALK[:1] * 60])
def test_standing_has_no_cadence(frames):
    selection = select_frames(frames)
    assert selection.method == "segments"
    assert "hardly move" in selection.reason


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_unevenly_spaced_frames_have_no_cadence(seed):
    uneven = np.cumsum(np.random.default_rng(seed).integers(1, 14, 60)) % len(WALK)
    assert select_frames(noise(40 + 30 * seed, seed)).method == "segments"
    assert select_frames([WALK[frame] for frame in uneven]).method == "segments"


def test_baselines_match_the_proposed_method_in_frames_and_descriptors():
    drawn = select_frames(WALK, sampling=Sampling("random"))
    assert [len(cycle) for cycle in drawn.cycles] == [4, 4, 4, 4]
    assert drawn.frames != select_frames(WALK, sampling=Sampling("random", seed=1)).frames
    segments = select_frames(WALK[:96], sampling=Sampling("segments"))
    assert [frame // 6 for frame in segments.frames] == list(range(16))
    everything = select_frames(WALK, sampling=Sampling("all"))
    assert (everything.frames, len(everything.cycles)) == (list(range(104)), 4)


@given(
    count=st.integers(1, 40) | st.integers(41, 400),
    source=st.sampled_from([WALK, WALK[::3], WALK[:1], noise(50)]),
    sizes=st.lists(st.tuples(st.integers(8, 256), st.integers(8, 128)), min_size=1, max_size=3),
    fps=st.none() | st.floats(10, 40) | st.floats(0.1, 1000),
    sampling=st.builds(
        Sampling,
        method=st.sampled_from(["cycle", "random", "segments", "all"]),
        frames_per_cycle=st.integers(1, 12),
        max_cycles=st.integers(1, 40),
        seed=st.integers(),
    ),
)
def test_any_tracklet_gives_valid_and_repeatable_frames(count, source, sizes, fps, sampling):
    frames = [resize(source[n % len(source)], *sizes[n % len(sizes)]) for n in range(count)]
    selection = select_frames(frames, fps, sampling)
    assert selection == select_frames(frames, fps, sampling)
    assert 1 <= len(selection.cycles) <= sampling.max_cycles
    assert len(set(selection.cycles)) == len(selection.cycles)
    assert set(selection.frames) <= set(range(count))
    for cycle in selection.cycles:
        assert list(cycle) == sorted(set(cycle))
        assert 1 <= len(cycle) <= (count if sampling.method == "all" else sampling.frames_per_cycle)


def test_threads_do_not_disturb_each_other():
    tracklets = [WALK[first : first + 60] for first in range(8)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(select_frames, tracklets))
    assert together == [select_frames(frames) for frames in tracklets]


@pytest.mark.parametrize(
    "arguments",
    [([],), (WALK, 0), (WALK, math.nan), (WALK, math.inf), (WALK, 25, Sampling(max_cycles=0))],
)
def test_refuses_what_has_no_answer(arguments):
    with pytest.raises(InvalidInputError):
        select_frames(*arguments)


def test_real_walkers_have_a_cadence_until_their_frames_are_shuffled(real_data):
    folders = sorted(real_data("ilids-vid-10").glob("sequences/*/*"))
    tracklets = [[read_crop(path) for path in sorted(folder.iterdir())] for folder in folders]
    steps = [select_frames(frames).step_frames for frames in tracklets]
    assert sum(11.5 < step < 17.5 for step in steps if step) >= 12
    rng = np.random.default_rng(0)
    shuffled = [[frames[n] for n in rng.permutation(len(frames))] for frames in tracklets]
    assert sum(select_frames(frames).method == "cycle" for frames in shuffled) <= 1
