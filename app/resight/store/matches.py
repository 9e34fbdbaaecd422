"""The labels that a search answers with."""

import json
from collections.abc import Sequence
from typing import Any

from resight.domain.changes import moment_at
from resight.store.database import Database

_QUERY = """SELECT key, id, identity, camera, observed_at, CAST(metadata AS TEXT)
    FROM tracklets WHERE key"""


def labels_of(database: Database, keys: Sequence[int]) -> list[dict[str, Any]]:
    """In the order given, less any that have been erased."""
    rows = database.rows_by_key(_QUERY, keys) if keys else ()
    found = {
        key: {
            "tracklet_id": name,
            "identity": identity,
            "camera": camera,
            "observed_at": None if time is None else moment_at(time),
            "metadata": {} if metadata == "{}" else json.loads(metadata),
        }
        for key, name, identity, camera, time, metadata in rows
    }
    return [found[key] for key in keys if key in found]
