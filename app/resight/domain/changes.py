"""What the database hands an index that is behind."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from resight.domain.arrays import Floats, Ints

NO_TIME = -(2**63)
NO_LABEL = -1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment_at(count: int) -> datetime:
    return _EPOCH + timedelta(microseconds=count)


def label_codes(labels: Sequence[str | None]) -> Ints:
    """A 63-bit hash of each, or NO_LABEL, so that labels compare with no table of names."""
    codes = {
        label: int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest()) >> 1
        for label in set(labels)
        if label is not None
    }
    return np.array([NO_LABEL if label is None else codes[label] for label in labels], np.int64)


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
