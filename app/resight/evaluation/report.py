"""Results on disk: JSON, and one HTML page that needs no other file."""

import base64
import functools
import io
import json
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from PIL import Image

from resight.datasets.dataset import Sighting
from resight.evaluation.results import Results
from resight.media.images import read_crop
from resight.media.resize import resize

THUMBNAIL = (112, 48)
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
"""Okabe and Ito's, which colour-blind readers can tell apart. Dashes extend them."""
DASHES = ("none", "7 4", "2 3")


def write_results(results: Results, folder: Path) -> list[Path]:
    contents = {
        folder / "results.json": json.dumps(results.as_json(), indent=2) + "\n",
        folder / "report.html": render(results),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        # A folder's name need not be valid Unicode.
        path.write_text(content, encoding="utf-8", errors="replace")
    return list(contents)


def render(results: Results) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    source = files("resight.evaluation").joinpath("report.html.j2").read_text("utf-8")
    largest = max(score.gallery for score in results.rows[0].outcomes[0].scores)
    return environment.from_string(source).render(
        results=results,
        ranks=max(2, min(largest, len(results.rows[0].curve))),
        colours=COLOURS,
        dashes=DASHES,
        thumbnail=functools.cache(_thumbnail),
    )


def _thumbnail(sighting: Sighting) -> str:
    crop = read_crop(sighting.frames[len(sighting.frames) // 2])
    content = io.BytesIO()
    Image.fromarray(resize(crop, *THUMBNAIL)).save(content, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
