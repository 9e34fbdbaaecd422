"""MARS: bbox_train/0001/0001C1T0001F001.jpg, likewise bbox_test/, and the protocol in info/."""

from collections import defaultdict
from pathlib import Path

from scipy.io import loadmat

from resight.datasets.dataset import Dataset, Sighting, Split
from resight.datasets.listing import folders, named
from resight.datasets.stills import MARKET_TERMS
from resight.domain.errors import InvalidInputError

TERMS = f"MARS: Zheng et al., ECCV 2016. {MARKET_TERMS}"
JUNK, DISTRACTOR = "00-1", "0000"


def read_mars(root: Path) -> Dataset | None:
    """Return None for a folder that is not MARS."""
    train, test = _tracklets(root / "bbox_train"), _tracklets(root / "bbox_test")
    if not train and not test:
        return None
    # The authors' evaluation searches every test tracklet, the queries included.
    if (root / "info").is_dir():
        return Dataset("MARS", train + test, Split(train, _queries(root, test), test), TERMS)
    if train and test:
        firsts: dict[tuple[str, str], Sighting] = {}
        for one in test:
            if one.person != DISTRACTOR:
                firsts.setdefault((one.person, one.camera), one)
        split = Split(train, tuple(firsts.values()), test)
        return Dataset("MARS, without the official queries", train + test, split, TERMS)
    # Distractors share one label but are not one person, so they cannot be split as one.
    known = tuple(one for one in train + test if one.person != DISTRACTOR)
    return Dataset("MARS, in part", known, terms=TERMS)


def _tracklets(parent: Path) -> tuple[Sighting, ...]:
    frames = defaultdict(list)
    for person in folders(parent):
        for match, path in named(person, r"(\d{4})(C\d)(T\d+)F\d+\."):
            frames[match[1], match[2], match[3]].append(path)
    return tuple(
        Sighting(person, camera, tuple(paths)) for (person, camera, _), paths in frames.items()
    )


def _queries(root: Path, test: tuple[Sighting, ...]) -> tuple[Sighting, ...]:
    """query_IDX lists rows of track_test_info, whose first column is a line of test_name.txt.

    Both count from 1.
    """
    info = root / "info"
    try:
        names = (info / "test_name.txt").read_text().split()
        tracks = loadmat(info / "tracks_test_info.mat")["track_test_info"]
        rows = loadmat(info / "query_IDX.mat")["query_IDX"].ravel()
        firsts = [names[int(tracks[int(row) - 1, 0]) - 1] for row in rows]
    except Exception as error:  # SciPy's reader raises many unrelated types
        detail = f"cannot read MARS's official queries from {info}: {error!r}"
        raise InvalidInputError("bad_dataset", detail) from None
    by_first_frame = {one.frames[0].name: one for one in test}
    wanted = [name for name in firsts if not name.startswith(JUNK)]
    if missing := [name for name in wanted if name not in by_first_frame]:
        detail = (
            f"{root / 'bbox_test'} lacks {len(missing)} of the official queries, such as "
            f"{missing[0]}. To score a part of MARS, move info/ away"
        )
        raise InvalidInputError("bad_dataset", detail)
    return tuple(by_first_frame[name] for name in wanted)
