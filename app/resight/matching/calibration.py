"""From distances to "is this anyone we know?", with no labels needed.

A stranger lies within distance d of one person with probability 1 - exp(-theta H(d)), where H is
locally a power of d. The gallery's own pairs give H its level, and its power in the body and in the
near tail. The runners-up of each search then correct the power, which differs between cameras, and
give theta, which says how ordinary the probe looks.

Distances here are between sets' means, so that the model holds for sets of any size.
"""

from dataclasses import dataclass, replace

import numpy as np

from resight.domain.arrays import Doubles, Flags, Floats, Ints
from resight.matching.offsets import ALIKE, person_shares, same_person
from resight.matching.projection import unit_length
from resight.matching.sets import Sets

NEIGHBOURS = 64
"""How deep a search must look to find its runners-up."""
RUNNERS_UP = 10
REPEAT = 0.75
"""A neighbour this near to a better one is another sighting of that person, not a rival."""
PRIOR_RIVALS = 10
"""The gallery's power counts for this many rivals of the probe's own."""
THETA_SHAPE = 3
TAIL_PAIRS = 100
LARGEST_SET = 4
"""More cycles than this add little: they show the same clothes in the same light."""

_BODY = np.array([0.05, 0.3])
_NEAR, _FAR = -np.log1p(-_BODY)
_BODY_SHARE = float(np.sqrt(_BODY.prod()))


@dataclass(frozen=True)
class Verdict:
    false_match_chance: float
    """How often a stranger's search would find a match as good as the best one."""
    probabilities: Doubles
    """That each neighbour is the probe's person, at even odds that the person is a candidate."""


@dataclass(frozen=True)
class Evidence:
    """What one search showed, before the two numbers that labels can fit are applied."""

    distances: Doubles
    power: float
    people: float
    distinct: Ints
    """The neighbours that are no repeat of a better one."""
    repeats: Doubles
    size: float
    leaders: Ints
    """Each listed neighbour's best sighting, and whether that is among the distinct."""
    led: Flags
    labelled: Ints
    firsts: Ints
    """The best neighbour that shares each labelled one's identity."""

    def verdict(self, tail_factor: float, roc_exponent: float) -> Verdict:
        people, distinct, listed = self.people, self.distinct, len(self.leaders)
        hazards = _NEAR * self.distances ** (tail_factor * self.power)
        hazards[:listed] *= self.repeats

        # Theta's prior is a gamma with mean 1, and so its posterior is a gamma. Those who are not
        # runners-up are known only to lie further off.
        seen = np.sort(hazards[distinct[1:]])[:RUNNERS_UP]
        beyond = seen[-1] if len(seen) == RUNNERS_UP else hazards[distinct].max()
        events = THETA_SHAPE + len(seen)
        exposure = THETA_SHAPE + seen.sum() + (people - 1 - len(seen)) * beyond
        chance = -np.expm1(-events * np.log1p(people * hazards[0] / exposure))

        beaten = np.maximum(-np.expm1(-events * np.log1p(hazards / exposure)), 1e-30)
        exponent = roc_exponent / self.size
        ratios = np.minimum.accumulate(exponent * beaten ** (exponent - 1))
        everyone = ratios[distinct].sum() + exponent * (people - len(distinct))
        # Sightings of one person do not compete with each other, and a label settles it for all.
        competing = np.full(len(ratios), everyone)
        competing[:listed] += np.where(self.led, -ratios[self.leaders], 0)
        competing[:listed] += ratios[:listed]
        probabilities = ratios / (people + competing)
        probabilities[self.labelled] = probabilities[self.firsts]
        return Verdict(float(chance), probabilities)


@dataclass(frozen=True)
class Calibration:
    """The defaults are for a gallery too small to measure. They are cautious, because a camera
    that has not been normalised brings everyone closer together."""

    near: float = 0.85
    """One pair of different people in twenty is nearer than this."""
    power: float = 10.0
    tail_power: float = 10.0
    tail_share: float = 0.01
    """The share of pairs that lie nearer than where `tail_power` was measured."""
    people: float = 0
    tail_factor: float = 1.1
    """Scales the power beyond the runners-up. Look-alikes lower it. It is above 1 because the
    nearest pairs of a gallery share a camera, and so a background, which a probe seldom does."""
    roc_exponent: float = 0.15
    """A true match of one vector each beats a share u of strangers with probability u^this."""

    @classmethod
    def fit(cls, means: Floats, identities: Ints) -> "Calibration":
        points, shares = unit_length(means), person_shares(means, identities)
        pairs = np.triu(~same_person(means, identities, ALIKE))
        if not pairs.any():
            return cls()
        distances, weights = _distances(points @ points.T)[pairs], np.outer(shares, shares)[pairs]
        near, far = np.quantile(distances, _BODY, weights=weights, method="inverted_cdf")
        power = float(np.log(_FAR / _NEAR) / max(np.log(far / near), 0.05))
        # Unlabelled repeats gather in the tail and make it look heavy, so only a thin one counts.
        nearest = np.sort(distances[distances <= near])[:TAIL_PAIRS]
        tail = max(power, _hill(nearest, len(distances), power, TAIL_PAIRS / 4))
        tail_share = min(len(nearest) / len(distances), _BODY[0]) / np.e
        return cls(float(near), power, tail, float(tail_share), float(shares.sum()))

    def within_a_camera(self) -> "Calibration":
        """For a match that may be from the probe's own camera."""
        return replace(self, tail_factor=self.tail_factor / Calibration.tail_factor)

    def judge_among(self, probe: Floats, ranked: Sets, identities: Ints) -> Verdict:
        """As `judge`, given every candidate, best first."""
        found = self.evidence_among(probe, ranked, identities)
        return found.verdict(self.tail_factor, self.roc_exponent)

    def evidence_among(self, probe: Floats, ranked: Sets, identities: Ints) -> Evidence:
        best = np.arange(min(len(ranked), NEIGHBOURS))
        return self._evidence(probe, ranked.subset(best), identities[best], len(ranked))

    def judge(self, probe: Floats, sets: Sets, identities: Ints, candidates: int) -> Verdict:
        """`identities` are of the best few of `candidates` tracklets, best first.

        `sets` are the same, and then any further ones that need a probability.
        """
        found = self._evidence(probe, sets, identities, candidates)
        return found.verdict(self.tail_factor, self.roc_exponent)

    def _evidence(self, probe: Floats, sets: Sets, identities: Ints, candidates: int) -> Evidence:
        means = sets.means()
        distances = _distances(unit_length(means) @ unit_length(probe.mean(0))) / self.near
        listed = min(len(identities), NEIGHBOURS)
        same = same_person(means[:listed], identities[:listed], REPEAT)
        distinct = np.flatnonzero(~np.tril(same, -1).any(1))
        rivals = distinct[1:]
        people = len(distinct) * candidates / listed
        nearer_half = np.sort(distances[rivals])[: int(people / 2)]
        expected = self._power_at((1 + len(nearer_half)) / people / np.e)
        power = (
            self._power_at(1 / people)
            * _hill(nearer_half, people, expected, PRIOR_RIVALS)
            / expected
        )

        # The best of someone's many sightings is nearer than one would be, though far less so
        # than the best of as many people.
        repeats = 1 + np.log(same.sum(1))
        # Sets of n vectors miss a true match about n times less often than stills do.
        size = np.sqrt(np.minimum([len(probe), sets.counts[0]], LARGEST_SET).prod())
        leaders, labelled = same.argmax(1), np.flatnonzero(identities[:listed] >= 0)
        firsts = (identities[labelled, None] == identities[:listed]).argmax(1)
        led = np.isin(leaders, distinct)
        return Evidence(
            distances, power, people, distinct, repeats, size, leaders, led, labelled, firsts
        )

    def _power_at(self, share: float) -> float:
        measured = np.log([self.tail_share, _BODY_SHARE])
        return float(np.interp(np.log(share), measured, [self.tail_power, self.power]))


def _hill(nearest: Doubles, population: float, prior: float, prior_weight: float) -> float:
    """Hill's estimate of the power, from sorted distances that start at the second nearest.

    Rank times the gap to the next log distance has a mean of 1 / power.
    """
    shares = np.arange(2, len(nearest) + 1) / (population + 1)
    # Hazard outruns rank once a rank is a sizeable share of the population.
    ranks = (population + 1) * (1 - shares) * -np.log1p(-shares)
    gaps = ranks * np.diff(np.log(nearest))
    return float((prior_weight + len(gaps)) / (prior_weight / prior + gaps.sum()))


def _distances(cosines: Floats) -> Doubles:
    return np.sqrt(np.maximum(2 - 2 * cosines.astype(np.float64), 1e-4))
