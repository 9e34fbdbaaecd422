import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from resight.descriptors.cycles import Chooser, select_frames
from resight.descriptors.footage import Cut, Skipped, cut_tracks
from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.selection import Sampling
from resight.domain.uploads import Upload
from resight.media.figures import walk
from resight.media.images import LARGEST
from resight.media.tracks import read_tracks
from tests.files import clip, saved, zipped

STEP = 13
STRIDE = walk(0, frames=2 * STEP, step_frames=STEP, size=(64, 32))
LEFT, RIGHT = (8, 8, 32, 64), (56, 8, 32, 64)
TWO = Sampling(max_cycles=2)


def walker(frame):
    return STRIDE[frame % len(STRIDE)]


def scene(count):
    """A walker in the box `LEFT`, and someone standing in `RIGHT`."""
    frames = np.full((count, 80, 96, 3), 120, np.uint8)
    frames[:, 8:72, 8:40] = [walker(frame) for frame in range(count)]
    frames[:, 8:72, 56:88] = STRIDE[3]
    return list(frames)


def folder(frames):
    members = ((f"{number}.bmp", saved(frame, "BMP")) for number, frame in enumerate(frames))
    return zipped(members, zipfile.ZIP_STORED)


def mot(*tracks):
    """Each is (frame numbers, box). Ids count from 1."""
    lines = (
        ",".join(map(str, (frame, number, *box)))
        for number, (frames, box) in enumerate(tracks, 1)
        for frame in frames
    )
    return read_tracks(Upload("gt.txt", "\n".join(lines).encode()))


def cuts(content, tracks, fps=None, sampling=TWO, report=lambda share: None):
    return cut_tracks(io.BytesIO(content), "gate", tracks, fps, sampling, report)


def chosen(numbers, times=None, sampling=TWO):
    chooser = Chooser(np.array(numbers), 25, sampling)
    for index, frame in enumerate(numbers):
        chooser.add(frame / 25 if times is None else times[index], lambda at=frame: walker(at))
    return chooser.choose()


@pytest.mark.parametrize(
    ("count", "fps", "sampling"),
    [
        (1, 25, TWO),
        (12, 25, TWO),
        (90, 25, Sampling()),
        (90, 7, Sampling()),
        (90, 25, Sampling("random")),
        (300, 25, TWO),
        (300, 30, Sampling()),
    ],
)
def test_an_unbroken_track_is_chosen_from_as_its_crops_would_be(count, fps, sampling):
    frames, numbers = scene(count + 2), range(3, count + 3)
    found = list(cuts(folder(frames), mot((numbers, LEFT), (numbers, RIGHT)), fps, sampling))
    for cut, left in zip(found, (8, 56), strict=True):
        crops = [frame[8:72, left : left + 32] for frame in frames[2:]]
        assert cut.selection == select_frames(crops, fps, sampling)
        assert np.array_equal(cut.crops, [crops[frame] for frame in cut.selection.frames])
        assert (cut.frames, cut.first_frame, cut.last_frame) == (count, 3, count + 2)
        assert (cut.starts, cut.ends) == (2 / fps, (count + 1) / fps)


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_tracks_come_as_they_end(container):
    shares = []
    tracks = mot((range(1, 81), LEFT), (range(5, 21), RIGHT))
    found = cuts(clip(scene(80), container), tracks, report=shares.append)
    assert (next(found).track, shares[-1]) == (2, 0.2)
    (cut,) = found
    assert cut.selection.step_frames == pytest.approx(STEP, abs=0.5)
    assert (shares, shares[-1]) == (sorted(shares), 1)


def test_a_report_that_raises_stops_the_work():
    def report(share):
        if share > 0.3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        next(cuts(clip(scene(40)), mot((range(1, 41), LEFT)), report=report))


@pytest.mark.parametrize("origin", [0, 1])
def test_the_first_frame_is_0_or_1(origin):
    frames = scene(2)
    (cut,) = cuts(folder(frames), mot(([origin], LEFT)))
    assert (cut.first_frame, cut.starts) == (origin, 0)
    assert np.array_equal(cut.crops, [walker(0)])


def test_regular_gaps_are_not_a_walking_rhythm():
    numbers = [frame for frame in range(400) if frame % 20 < 12]
    sliding = [np.roll(STRIDE[0], frame // 20 * 3, 1) for frame in numbers]
    assert select_frames(sliding, 25, TWO).method == "cycle"
    chooser = Chooser(np.array(numbers), 25, TWO)
    for frame, crop in zip(numbers, sliding, strict=True):
        chooser.add(frame / 25, crop.copy)
    assert chooser.choose().method == "segments"


@pytest.mark.parametrize("side", [70, 200])
def test_steps_are_found_on_either_side_of_a_gap(side):
    selection = chosen([*range(side), *range(side + 19, 2 * side + 19)])
    assert selection.step_frames == pytest.approx(STEP, abs=0.5)
    assert [{frame // side for frame in cycle} for cycle in selection.cycles] == [{0}, {1}]


def test_a_pause_in_the_timestamps_is_a_gap():
    selection = chosen(range(120), [frame / 25 + (frame >= 45) for frame in range(120)])
    assert (selection.method, selection.frames[0] >= 45) == ("cycle", True)


def test_every_other_frame_is_a_lower_rate():
    numbers = range(0, 160, 2)
    chooser = Chooser(np.array(numbers), 50, TWO)
    for frame in numbers:
        chooser.add(frame / 50, walker(frame // 2).copy)
    assert chooser.choose().step_frames == pytest.approx(STEP, abs=0.5)


def test_boxes_are_clipped_shrunk_or_skipped():
    frames = [np.kron(frame, np.ones((4, 4, 1), np.uint8)) for frame in scene(2)]
    boxes = [(-10.2, 290, 40, 60), (0, 0, 384, 320), (380, 0, 40, 60), (9, 9, 5, 60)]
    tracks = mot(*(([1, 2], box) for box in boxes), ([3], LEFT))
    found = {cut.track: cut for cut in cuts(folder(frames), tracks)}
    assert np.array_equal(found[1].crops[0], frames[0][290:, :30])
    assert found[2].crops[0].shape[:2] == LARGEST
    assert [found[track] for track in (3, 4, 5)] == [
        Skipped(3, "Every box is outside the frame."),
        Skipped(4, "Every box is under 8 pixels on a side."),
        Skipped(5, "Every box is past the footage's end."),
    ]


@pytest.mark.parametrize("container", ["mp4", "matroska"])
@pytest.mark.parametrize("last", [61, 600])
def test_tracks_may_outlast_the_footage(container, last):
    crowd = [(range(1, 61), RIGHT)] * (last // 60)
    tracks = mot((range(1, last + 1), LEFT), ([70], RIGHT), *crowd)
    found = list(cuts(clip(scene(60), container), tracks, fps=5 if last == 600 else None))
    assert sorted(cut.track for cut in found) == tracks.numbers
    assert Skipped(2, "Every box is past the footage's end.") in found
    (cut,) = (cut for cut in found if cut.track == 1)
    assert (cut.frames, cut.last_frame) == (60, 60)
    assert 4 <= len(cut.crops) == len(cut.selection.frames)
    assert (cut.selection.method == "cycle") == (last == 61)


def test_tracks_of_other_footage_are_refused_before_any_is_cut():
    content = clip(scene(10))
    with pytest.raises(InvalidInputError, match=r"2 of 3 boxes are outside the frame.*96x80"):
        next(cuts(content, mot(([1], LEFT), ([8, 9], (900, 500, 40, 90)))))
    late = mot(([1], LEFT), ([11, 12], LEFT))
    with pytest.raises(InvalidInputError, match=r"past the footage's end.*10 frames"):
        next(cuts(content, late))
    with pytest.raises(InvalidInputError, match=r"past the footage's end.*10 frames"):
        list(cuts(clip(scene(10), "matroska"), late))


def test_footage_cut_short_after_the_last_box_is_still_refused():
    content = clip(scene(100), "matroska")
    with pytest.raises(InvalidInputError, match="cut short"):
        list(cuts(content[: len(content) * 8 // 10], mot(([1], LEFT))))


def test_a_bad_rate_and_too_great_a_crowd_are_refused(monkeypatch):
    content, tracks = folder(scene(40)), mot((range(1, 41), LEFT))
    with pytest.raises(InvalidInputError, match="fps must be"):
        list(cuts(content, tracks, fps=0))
    monkeypatch.setattr(limits, "FOOTAGE_CROP_BYTES", 10 * STRIDE[0].nbytes)
    with pytest.raises(TooLargeError, match="open at frame 17"):
        list(cuts(content, tracks))


def test_ten_times_the_footage_takes_no_more_memory():
    def peak(count):
        frames = [frame.repeat(2, 0).repeat(2, 1) for frame in scene(len(STRIDE))]
        content = clip([frames[n % len(frames)] for n in range(count)], codec="mpeg4")
        tracks = mot((range(1, count + 1), (0, 0, 120, 160)))
        tracemalloc.start()
        (cut,) = cuts(content, tracks)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert cut.frames == count
        return most

    peak(40)  # imports and caches
    assert peak(2600) < 1.15 * peak(260)


def test_pets09_gives_its_19_tracks(real_data):
    data = real_data("pets09")
    tracks = read_tracks(Upload("gt.txt", (data / "gt.txt").read_bytes()))
    found = list(cuts((data / "PETS09-S2L1.mp4").read_bytes(), tracks))
    assert [type(cut) for cut in found] == [Cut] * 19
    assert all(cut.starts == pytest.approx((cut.first_frame - 1) / 7) for cut in found)
    assert {len(cut.crops) for cut in found} == {8}
