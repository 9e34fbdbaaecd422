"""Where the folders that ship with the package are."""

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parents[1]


def shipped(name: Literal["models", "migrations"]) -> Path:
    """A wheel holds these inside the package; a checkout holds them beside `app`."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parents[1] / name
