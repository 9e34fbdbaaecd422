from pathlib import Path

from resight.datasets.dataset import Dataset, Sighting, Split


def read_dataset(root: Path) -> Dataset:
    def part(folder: str) -> tuple[Sighting, ...]:
        return tuple(
            Sighting(p.name[:4], p.name[5:7], (p,)) for p in sorted((root / folder).glob("*.jpg"))
        )

    split = Split(part("bounding_box_train"), part("query"), part("bounding_box_test"))
    return Dataset("Market-1501", split.train + split.probes + split.gallery, split)
