"""What the database hands an index that is behind."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from resight.domain.arrays import Floats, Ints

NO_TIME = -(2**63)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment_at(count: int) -> datetime:
    return _EPOCH + timedelta(microseconds=count)


@dataclass(frozen=True)
class Entries:
    """Tracklets that are new or changed, a column for each field."""

    keys: Ints
    identities: list[str | None]
    cameras: list[str | None]
    times: Ints
    """`microseconds`, or NO_TIME."""
    counts: Ints
    vectors: Floats
    """[sum of counts, dimensions]"""


KEY_BITS = 32
"""A tracklet's key is its gallery's id, shifted by this, plus its place in order of enrolment."""


def ordinals(keys: Ints) -> Ints:
    return keys & ((1 << KEY_BITS) - 1)
