"""CMC and mean average precision, from distances and labels alone."""

from dataclasses import dataclass

import numpy as np

from resight.domain.arrays import Doubles, Floats, Ints
from resight.domain.errors import InvalidInputError


@dataclass(frozen=True)
class Ranking:
    """One entry for each probe that has a true match in the gallery."""

    probes: Ints
    """Its row in the distances."""
    first_match: Ints
    """The rank of its nearest true match, from 1."""
    average_precision: Doubles

    def cmc(self, rank: int) -> float:
        """The share of probes with a true match in the first `rank` places."""
        return float((self.first_match <= rank).mean())

    @property
    def mean_average_precision(self) -> float:
        return float(self.average_precision.mean())


def rank(
    distances: Floats,
    probe_people: Ints,
    probe_cameras: Ints,
    gallery_people: Ints,
    gallery_cameras: Ints,
) -> Ranking:
    """Score [probes, gallery] distances, leaving out a probe's own person in its own camera.

    A tie counts against the probe, so a constant descriptor cannot score well by luck of order.
    """
    scored = []
    for probe, given in enumerate(distances):
        row = np.where(np.isnan(given), np.inf, given)  # or nothing would compare as nearer
        same = gallery_people == probe_people[probe]
        right = np.sort(row[same & (gallery_cameras != probe_cameras[probe])])
        if len(right):
            wrong = np.sort(row[~same & (row <= right[-1])])
            wrong_before = np.searchsorted(wrong, right, side="right")
            found = np.searchsorted(right, right, side="right")
            scored.append((probe, wrong_before[0] + 1, (found / (found + wrong_before)).mean()))
    if not scored:
        raise InvalidInputError("no_true_matches", "no probe's person appears in another camera")
    return Ranking(*map(np.array, zip(*scored, strict=True)))
