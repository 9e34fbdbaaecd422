"""A tracker's output or a ground truth, in MOT text format. The API process imports this."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from resight.domain import limits
from resight.domain.arrays import Flags, Floats, Ints
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Upload
from resight.media.track_rows import Rows, bad_line, read_rows


@dataclass(frozen=True, eq=False)
class Tracks:
    """One row a box, in order of track and then of frame."""

    name: str
    ids: Ints = field(repr=False)
    frames: NDArray[np.int32] = field(repr=False)
    """As the file numbers them."""
    boxes: Floats = field(repr=False)
    """[rows, 4]: left, top, width and height, in pixels of the upright picture."""
    origin: int
    """The number of the footage's first frame: 1, or 0 if the file has a frame 0."""

    @property
    def numbers(self) -> list[int]:
        """Each track's id, rising."""
        return [int(number) for number in np.unique(self.ids)]


def read_tracks(upload: Upload) -> Tracks:
    name = upload.name
    rows = read_rows(upload)
    origin = min(1, int(rows["frame"].min()))
    kept = np.flatnonzero(_usable(name, rows))
    kept = kept[np.lexsort((rows["frame"][kept], rows["id"][kept]))]
    kept = kept[~_repeated(name, rows, kept)]
    tracks = Tracks(name, rows["id"][kept], rows["frame"][kept], rows["box"][kept], origin)
    if 0 < tracks.boxes[:, 2:].max() <= 1:
        cause = "no box is over 1 pixel in size; give pixels, not shares of the picture"
        raise InvalidInputError("bad_tracks", f"{name}: {cause}")
    if np.count_nonzero(np.diff(tracks.ids)) >= limits.TRACKS:
        raise TooLargeError("too_many_tracks", f"{name}: it has over {limits.TRACKS:,} tracks")
    return tracks


def _usable(name: str, rows: Rows) -> Flags:
    tracked = rows["id"] >= 0
    if not tracked.any():
        cause = "these are detections without track ids (column 2 is -1); run a tracker on them"
        raise InvalidInputError("no_track_ids", f"{name}: {cause}")
    flags, classes = rows["flag"], rows["class"]
    # Trackers with no confidence to give write 0 throughout. Ground truth has classes from 1.
    wanted = (flags != 0) | (not flags.any() and not (classes >= 1).all())
    people = _people(name, rows)
    usable: Flags = tracked & wanted & people
    if not usable.any():
        causes = {
            "marked to be ignored (0 in column 7)": ~wanted,
            "not of the pedestrian class (column 8)": ~people,
            "without a track id": ~tracked,
        }
        counts = ", ".join(f"{hit.sum():,} {why}" for why, hit in causes.items() if hit.any())
        raise InvalidInputError("no_tracks", f"{name}: none of its rows is usable: {counts}")
    return usable


def _people(name: str, rows: Rows) -> Flags:
    """MOT's pedestrian is class 1 and it has no class 0, which is a detector's person."""
    classes = rows["class"]
    if (classes % 1 > 0).any() or (classes < -1).any():  # a world coordinate after all
        return np.ones(len(rows), np.bool_)
    zeros = classes == 0
    if zeros.any() and (classes == 1).any() and np.isin(rows["flag"], (0, 1)).all():
        cause = "column 8 has class 0 here and 1 elsewhere, and either may mean a person"
        raise bad_line(name, rows["line"][zeros.argmax()], f"{cause}; keep only the rows of people")
    return np.asarray(~(classes >= 0) | (classes == (0 if zeros.any() else 1)))


def _repeated(name: str, rows: Rows, order: Ints) -> Flags:
    same = (np.diff(rows["id"][order]) == 0) & (np.diff(rows["frame"][order]) == 0)
    firsts, seconds = rows[order[:-1][same]], rows[order[1:][same]]
    if (differs := (firsts["box"] != seconds["box"]).any(1)).any():
        first, second = firsts[differs.argmax()], seconds[differs.argmax()]
        cause = f"track {first['id']} has another box in frame {first['frame']}"
        raise bad_line(name, second["line"], f"{cause}, on line {first['line']}; keep one of them")
    return np.concatenate([[False], same])
