"""Find a data set in a folder, and tell its layout from what it holds."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from resight.datasets import stills, tracklets
from resight.datasets.dataset import Dataset, people
from resight.datasets.listing import folders
from resight.datasets.mars import read_mars
from resight.domain.errors import InvalidInputError, NotFoundError

Layout = Literal[
    "viper", "cuhk01", "prid450s", "market1501", "ilids-vid",
    "prid2011", "sdu-vid", "mars", "ward", "folder",
]  # fmt: skip
Reader = Callable[[Path], Dataset | None]

READERS: dict[Layout, Reader] = {
    "viper": stills.read_viper,
    "cuhk01": stills.read_cuhk01,
    "prid450s": stills.read_prid450s,
    "market1501": stills.read_market,
    "ilids-vid": tracklets.read_ilids,
    "prid2011": tracklets.read_prid2011,
    "sdu-vid": tracklets.read_sdu,  # after iLIDS-VID, whose folders it would also accept
    "mars": read_mars,
    "ward": tracklets.read_ward,
    "folder": tracklets.read_folder,
}
WRAPPER_DEPTH = 3
WRAPPER_WIDTH = 8
"""An archive wraps its data in a few folders. One with more than this holds people instead."""


def read_dataset(root: Path, layout: Layout | None = None) -> Dataset:
    """Read the data set in `root`, or in the folders that its archive wrapped it in."""
    if layout is not None and layout not in READERS:
        detail = f"no layout is named {layout!r}: use one of {', '.join(READERS)}"
        raise InvalidInputError("unknown_layout", detail)
    if not root.is_dir():
        advice = "unpack it first" if root.exists() else "it does not exist"
        raise NotFoundError("no_dataset", f"{root} is not a folder: {advice}")
    # Most benchmarks would pass for a plain folder at some depth, so that is tried last.
    benchmarks = [reader for name, reader in READERS.items() if name != "folder"]
    for readers in [[READERS[layout]]] if layout else [benchmarks, [READERS["folder"]]]:
        if dataset := _search(root, readers):
            return dataset
    expected = f"the {layout} layout" if layout else f"a known layout ({', '.join(READERS)})"
    detail = (
        f"{root} does not hold two or more people in {expected}. "
        "Lay your own data out as PERSON/CAMERA/frames"
    )
    raise InvalidInputError("unknown_layout", detail)


def _search(root: Path, readers: Sequence[Reader]) -> Dataset | None:
    """Return the shallowest data set under `root`."""
    level = [root]
    for _ in range(WRAPPER_DEPTH + 1):
        found = {folder: one for folder in level if (one := _read(folder, readers))}
        if len(found) > 1:
            detail = (
                f"{root} holds several data sets ({', '.join(map(str, found))}): name one of "
                "them, or if these are people, name the layout `folder`"
            )
            raise InvalidInputError("several_datasets", detail)
        if found:
            return found.popitem()[1]
        inside = map(folders, level)
        level = [folder for some in inside if len(some) <= WRAPPER_WIDTH for folder in some]
    return None


def _read(folder: Path, readers: Sequence[Reader]) -> Dataset | None:
    # One person's frames, copied from a benchmark with their names, are not that benchmark.
    datasets = (reader(folder) for reader in readers)
    return next((one for one in datasets if one and len(people(one.sightings)) > 1), None)
