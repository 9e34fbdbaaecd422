"""Benchmarks of tracklets. Each reader returns None for a folder that is not its layout."""

import re
from collections import defaultdict
from pathlib import Path

from resight.datasets.dataset import Dataset, Sighting
from resight.datasets.listing import folders, named, pictures
from resight.datasets.stills import RESEARCH

PRID_SHARED = 200
"""Above this, one number is two different people in PRID 2011's two cameras."""


def read_ilids(root: Path) -> Dataset | None:
    """sequences/cam1/person001/. The images/ beside it holds one still of each sequence."""
    base = _within(root, "sequences")
    sightings = _sequences([base / "cam1", base / "cam2"], r"^person(\d+)$")
    terms = f"iLIDS-VID: Wang, Gong, Zhu and Wang, ECCV 2014. {RESEARCH}"
    return Dataset("iLIDS-VID", sightings, terms=terms) if sightings else None


def read_prid2011(root: Path) -> Dataset | None:
    """multi_shot/cam_a/person_0001/, or without that, single_shot/cam_a/person_0001.png.

    As in the walking-cycle paper, only the people whom both cameras saw are kept.
    """
    base = _within(root, "multi_shot", "single_shot")
    views = [base / "cam_a", base / "cam_b"]
    found = _sequences(views, r"^person_(\d+)$") or tuple(
        Sighting(match[1], view.name, (path,))
        for view in views
        for match, path in named(view, r"person_(\d+)\.")
    )
    sightings = tuple(one for one in found if int(one.person) <= PRID_SHARED)
    terms = f"PRID 2011: Hirzer, Beleznai, Roth and Bischof, SCIA 2011. {RESEARCH}"
    return Dataset("PRID 2011", sightings, terms=terms) if sightings else None


def read_sdu(root: Path) -> Dataset | None:
    """sequences/CAMERA/SEQUENCE/, numbered by an _R field, or else by the name's last digits."""
    views = folders(root / "sequences")
    sightings = _sequences(views, r"_[Rr](\d+)") or _sequences(views, r"(\d{1,3})$")
    terms = f"SDU-VID: Liu, Ma, Zhang and Huang, ICCV 2015. {RESEARCH}"
    return Dataset("SDU-VID", sightings, terms=terms) if sightings else None


def read_ward(root: Path) -> Dataset | None:
    """000100020003.png: four digits each for the person, the camera and the frame."""
    frames = defaultdict(list)
    for match, path in named(root, r"(\d{4})(000[1-3])\d{4}\."):
        frames[match[1], match[2]].append(path)
    sightings = tuple(Sighting(*labels, tuple(paths)) for labels, paths in frames.items())
    terms = f"WARD: Martinel and Micheloni, CVPRW 2012. {RESEARCH}"
    return Dataset("WARD", sightings, terms=terms) if sightings else None


def read_folder(root: Path) -> Dataset | None:
    """PERSON/CAMERA/frames."""
    sightings = tuple(
        Sighting(person.name, camera.name, frames)
        for person in folders(root)
        for camera in folders(person)
        if (frames := pictures(camera))
    )
    return Dataset(root.resolve().name, sightings) if sightings else None


def _within(root: Path, *names: str) -> Path:
    return next((root / name for name in names if (root / name).is_dir()), root)


def _sequences(views: list[Path], pattern: str) -> tuple[Sighting, ...]:
    return tuple(
        Sighting(match[1], view.name, frames)
        for view in views
        for folder in folders(view)
        if (match := re.search(pattern, folder.name)) and (frames := pictures(folder))
    )
