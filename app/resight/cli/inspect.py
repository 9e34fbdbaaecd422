"""`resight inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from resight.cli import consoles
from resight.cli.terminal import explained
from resight.domain.errors import InvalidInputError


def inspect(
    tracklet: Annotated[
        Path, typer.Argument(help="A folder of crops, a zip of them, a clip or one picture.")
    ],
    out: Annotated[Path, typer.Option(help="The PNG to write.")] = Path("inspection.png"),
    fps: Annotated[
        float | None, typer.Option(help="Frames a second.", show_default="a clip's own, or 25")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A bundle's folder.", show_default="the one that is served")
    ] = None,
) -> None:
    """Draw a tracklet's flow energy, chosen frames, and feature maps before and after pooling."""
    with explained("train"):
        from resight.bundles.bundle import Bundle
        from resight.descriptors.extractor import Extractor
        from resight.domain.settings import Settings
        from resight.evaluation.inspection import Inspection, draw
        from resight.media.paths import read_uploads
        from resight.media.tracklets import decode_tracklet

        if out.suffix.lower() != ".png":
            raise InvalidInputError("bad_output", f"{out}: --out must name a .png file")
        if tracklet.resolve() in (out.resolve(), out.resolve().parent):
            detail = f"{out}: this would become part of the tracklet; give another --out"
            raise InvalidInputError("bad_output", detail)
        decoded = decode_tracklet(read_uploads(tracklet))
        settings = Settings.from_environment()
        extractor = Extractor.load(Bundle.open(model or settings.model), settings)
        inspection = Inspection.of(decoded.frames, decoded.fps if fps is None else fps, extractor)
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(draw(inspection, tracklet.resolve().name))
    consoles.out.print(inspection.selection.reason, soft_wrap=True)
    for cycle in inspection.selection.cycles:
        consoles.out.print(f"  frames {', '.join(map(str, cycle))}")
    consoles.out.print(f"Wrote {out}", soft_wrap=True)
