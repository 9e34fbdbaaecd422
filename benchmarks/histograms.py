"""Time LOMO and ELF16 against their plain NumPy transcriptions, on one core.

Run as `python -m benchmarks.histograms`.
"""

import time
from collections.abc import Callable, Sequence

from threadpoolctl import threadpool_limits

from resight.descriptors import elf16, lomo
from resight.domain.arrays import Crop
from tests.reference.elf16 import elf16 as plain_elf16
from tests.reference.lomo import lomo as plain_lomo
from tests.reference.pictures import patches

Extract = Callable[[Crop], object]
ROUNDS = 5
EXTRACTORS: dict[str, tuple[Extract, Extract]] = {
    "LOMO": (lambda crop: lomo.normalise(lomo.counts(crop)), plain_lomo),
    "ELF16": (elf16.PRESETS["released"], plain_elf16),
}


def milliseconds(extract: Extract, pictures: Sequence[Crop]) -> float:
    """Processor time a picture, in the quickest round, which leaves compilation out."""
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for picture in pictures:
            extract(picture)
        rounds.append(time.process_time() - start)
    return 1000 * min(rounds) / len(pictures)


def main() -> None:
    pictures = [patches(seed) for seed in range(200)]
    print(f"{'ms an image':<12}{'fast':>8}{'plain':>8}{'ratio':>8}")
    with threadpool_limits(1):
        for name, (fast, plain) in EXTRACTORS.items():
            quick, slow = milliseconds(fast, pictures), milliseconds(plain, pictures[:5])
            print(f"{name:<12}{quick:>8.3f}{slow:>8.1f}{slow / quick:>8.0f}")


if __name__ == "__main__":
    main()
