"""Benchmarks of still pictures. Each reader returns None for a folder that is not its layout."""

from pathlib import Path

from resight.datasets.dataset import Dataset, Sighting, Split
from resight.datasets.listing import named

RESEARCH = "Published for research: see the authors' terms before any other use."
MARKET_TERMS = "Research only: no distribution, no commercial use."


def read_viper(root: Path) -> Dataset | None:
    """cam_a/000_45.bmp. The second number is the viewing angle, which differs between cameras."""
    sightings = _two_cameras(root, r"(\d+)_\d+\.")
    terms = f"VIPeR: Gray, Brennan and Tao, PETS 2007. {RESEARCH}"
    return Dataset("VIPeR", sightings, terms=terms) if sightings else None


def read_prid450s(root: Path) -> Dataset | None:
    """cam_a/img_0001.png. Pictures with another prefix are segmentation masks."""
    sightings = _two_cameras(root, r"img_(\d+)\.")
    terms = f"PRID450S: Roth, Hirzer, Koestinger, Beleznai and Bischof, 2014. {RESEARCH}"
    return Dataset("PRID450S", sightings, terms=terms) if sightings else None


def read_cuhk01(root: Path) -> Dataset | None:
    """campus/0001001.png. Shots 1 and 2 are from one camera, 3 and 4 from the other."""
    sightings = tuple(
        Sighting(match[1], "1" if match[2] in "12" else "2", (path,))
        for match, path in named(root, r"(\d{4})00([1-4])\.")
    )
    terms = f"CUHK01: Li, Zhao and Wang, ACCV 2012. {RESEARCH}"
    return Dataset("CUHK01", sightings, terms=terms) if sightings else None


def read_market(root: Path) -> Dataset | None:
    """bounding_box_train/0002_c1s1_000451_03.jpg, and likewise query/ and bounding_box_test/.

    The protocol ignores the junk id -1. The distractors, 0000, stay in the gallery.
    """

    def part(folder: str) -> tuple[Sighting, ...]:
        found = sorted(named(root / folder, r"(\d{4})_(c\d)s\d"), key=lambda pair: pair[1].name)
        return tuple(Sighting(match[1], match[2], (path,)) for match, path in found)

    split = Split(part("bounding_box_train"), part("query"), part("bounding_box_test"))
    sightings = split.train + split.probes + split.gallery
    terms = f"Market-1501: Zheng et al., ICCV 2015. {MARKET_TERMS}"
    return Dataset("Market-1501", sightings, split, terms) if sightings else None


def _two_cameras(root: Path, pattern: str) -> tuple[Sighting, ...]:
    return tuple(
        Sighting(match[1], camera, (path,))
        for camera in ("cam_a", "cam_b")
        for match, path in named(root / camera, pattern)
    )
