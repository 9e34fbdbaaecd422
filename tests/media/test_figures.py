import subprocess
import sys

import numpy as np
import pytest

from resight.media.figures import walk


@pytest.mark.parametrize("size", [(128, 64), (8, 8), (300, 111)])
def test_gives_rgb_crops_of_the_size_asked(size):
    crops = walk(0, frames=3, size=size)
    assert [(crop.shape, crop.dtype) for crop in crops] == [((*size, 3), np.uint8)] * 3


def test_the_same_arguments_give_the_same_pixels_and_each_one_matters():
    first = walk(1, frames=2)
    assert np.array_equal(first, walk(1, frames=2))
    for change in ({"camera": 2}, {"seed": 1}, {"phase": 0.5}, {"step_frames": 9}):
        assert not np.array_equal(first, walk(1, frames=2, **change))


@pytest.mark.parametrize(("step", "phase", "crossings"), [(12, 0, [0, 12]), (16, 0.25, [12, 28])])
def test_the_legs_cross_where_documented(step, phase, crossings):
    def spread(crop):  # person 0 wears black trousers
        return np.nonzero(crop[90:112].max(2) < 45)[1].std()

    spreads = [spread(crop) for crop in walk(0, frames=40, step_frames=step, phase=phase)]
    for frame in crossings:
        assert spreads[frame] < min(spreads[frame + 2 : frame + step - 1])
        assert np.argmax(spreads[frame : frame + step]) == pytest.approx(step / 2, abs=1)


def test_clothes_tell_people_apart_across_cameras():
    def clothes(person, camera):
        (crop,) = walk(person, camera, frames=1)
        return np.hstack([crop[rows, 26:38].mean((0, 1)) for rows in (np.s_[28:60], np.s_[72:88])])

    probes, gallery = (np.array([clothes(person, c) for person in range(12)]) for c in (0, 1))
    nearest = np.linalg.norm(probes[:, None] - gallery, axis=2).argmin(1)
    assert nearest.tolist() == list(range(12))


def test_needs_no_heavy_library():
    script = (
        "import sys; sys.modules.update(cv2=None, torch=None, scipy=None, numba=None);"
        "from resight.media.figures import walk; walk(0, frames=1)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
