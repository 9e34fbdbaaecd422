"""What a search asks for."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Distance = Literal["d_avg", "d_min"]
Decision = Literal["match", "unknown"]
Grouping = Literal["tracklet", "identity"]


@dataclass(frozen=True)
class Query:
    k: int = 10
    cameras: tuple[str, ...] = ()
    """Keep only these. Empty keeps all."""
    exclude_cameras: tuple[str, ...] = ()
    after: datetime | None = None
    """Inclusive, while `before` is exclusive, so that adjoining windows share no tracklet."""
    before: datetime | None = None
    distance: Distance = "d_avg"
    group_by: Grouping = "tracklet"
    exact: bool = False
    rerank: bool = False
