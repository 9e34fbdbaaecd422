"""The two numbers of a calibration that only labels can give, fitted on held-out people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.domain.arrays import Doubles, Ints
from resight.matching.calibration import Calibration, Verdict
from resight.matching.sets import Sets

TAIL_FACTORS = np.arange(0.7, 1.6, 0.1)
ROC_EXPONENTS = np.array([0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.22, 0.3])
RATES = np.array([0.05, 0.1])
"""Few strangers pass at 5% alone, so a looser rate steadies the fit."""
PRIOR_PEOPLE = 50
"""The defaults count for this many of the site's people."""
PROBES_A_FOLD = 220


@dataclass(frozen=True)
class Fold:
    """Tracklets that took no part in fitting the projection that embedded them."""

    sets: Sets
    people: Ints
    views: Ints


def fit_reliability(folds: Sequence[Fold]) -> dict[str, float]:
    """Search for each tracklet among the other views: once as it is, and once as a stranger."""
    known, strangers = _Searches(folds, strangers=False), _Searches(folds, strangers=True)
    people = sum(len(np.unique(fold.people)) for fold in folds)
    trust, default = people / (people + PRIOR_PEOPLE), Calibration()

    def passed(factor: float) -> float:
        """Strangers matched, as a multiple of how many may be."""
        chances = np.array([one.false_match_chance for one in strangers.judged(tail_factor=factor)])
        return float(((chances[:, None] <= RATES) / RATES).mean())

    shares = [passed(TAIL_FACTORS[0])]
    while shares[-1] < 1 and len(shares) < len(TAIL_FACTORS):  # none beyond the rate is needed
        shares.append(passed(TAIL_FACTORS[len(shares)]))
    tried = TAIL_FACTORS[: len(shares)]
    at_the_rate = np.interp(1, np.maximum.accumulate(shares) + 1e-6 * tried, tried)
    factor = float(trust * at_the_rate + (1 - trust) * default.tail_factor)

    def surprise(exponent: float) -> float:
        both = (
            one.surprise(tail_factor=factor, roc_exponent=exponent) for one in (known, strangers)
        )
        return float(np.concatenate(list(both)).mean())

    exponent = min(ROC_EXPONENTS, key=surprise) ** trust * default.roc_exponent ** (1 - trust)
    return {"tail_factor": round(factor, 3), "roc_exponent": round(float(exponent), 3)}


class _Searches:
    def __init__(self, folds: Sequence[Fold], *, strangers: bool) -> None:
        self._searches, right = [], []
        for fold in folds:
            means = fold.sets.means()
            calibration = Calibration.fit(means[:256], fold.people[:256])
            for probe in range(0, len(means), -(-len(means) // PROBES_A_FOLD)):
                own = fold.people == fold.people[probe]
                among = np.flatnonzero((fold.views != fold.views[probe]) & ~(own & strangers))
                if len(among) and (strangers or own[among].any()):
                    among = among[np.argsort(-means[among] @ means[probe])]
                    ranked = (fold.sets.subset(among), fold.people[among])
                    self._searches.append(calibration.evidence_among(fold.sets[probe], *ranked))
                    right.append(own[among[0]])
        self._right = np.array(right, bool)

    def judged(
        self, tail_factor: float, roc_exponent: float = Calibration.roc_exponent
    ) -> list[Verdict]:
        return [one.verdict(tail_factor, roc_exponent) for one in self._searches]

    def surprise(self, **numbers: float) -> Doubles:
        said = np.array([verdict.probabilities[0] for verdict in self.judged(**numbers)])
        return np.asarray(-np.log(np.where(self._right, said, 1 - said).clip(1e-3)))
