"""Random sets for an index, and the full scan that it must agree with."""

from dataclasses import dataclass

import numpy as np

from resight.domain.changes import NO_TIME, Entries, microseconds

CAMERAS = ["gate", "hall", "roof", None]


@dataclass
class Stored:
    vectors: np.ndarray
    identity: str | None
    camera: str | None
    time: int


def random_sets(rng, keys, dimensions, people=30):
    def one():
        centre = rng.normal(size=dimensions) / np.arange(1, dimensions + 1) ** 0.7
        vectors = centre + 0.03 * rng.normal(size=(rng.integers(1, 5), dimensions))
        identity = f"p{rng.integers(people)}" if rng.random() < 0.7 else None
        time = int(rng.integers(100)) if rng.random() < 0.8 else NO_TIME
        return Stored(vectors.astype(np.float32), identity, CAMERAS[rng.integers(4)], time)

    return {int(key): one() for key in keys}


def put(index, sets):
    stored = sets.values()
    index.table.put(
        Entries(
            np.array(list(sets)),
            [one.identity for one in stored],
            [one.camera for one in stored],
            np.array([one.time for one in stored]),
            np.array([len(one.vectors) for one in stored]),
            np.concatenate([one.vectors for one in stored]),
        )
    )


def tidy(index):
    index.cover_new_sets(index.trained() if index.outgrown else None)


def full_scan(sets, probe, query, leave_out=None):
    scored = []
    for key, one in sets.items():
        timed = one.time != NO_TIME
        if (
            key == leave_out
            or (query.cameras and one.camera not in query.cameras)
            or one.camera in query.exclude_cameras
            or (query.after and not (timed and one.time >= microseconds(query.after)))
            or (query.before and not (timed and one.time < microseconds(query.before)))
        ):
            continue
        pairs = np.linalg.norm(probe.astype(float)[:, None] - one.vectors, axis=2)
        average = (pairs.min(0).mean() + pairs.min(1).mean()) / 2
        scored.append((pairs.min() if query.distance == "d_min" else average, key))
    best = {}
    for distance, key in sorted(scored):
        group = (query.group_by == "identity" and sets[key].identity) or key
        best.setdefault(group, (key, distance))
    return dict(list(best.values())[: query.k])
