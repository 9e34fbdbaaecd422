"""`resight export` and `resight import`"""

from pathlib import Path
from typing import Annotated

import typer

from resight.cli.remote import GalleryOption, JsonOption, bar, connected, print_json
from resight.cli.terminal import counted, say
from resight.domain.errors import ConflictError


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip to write.")],
    gallery: GalleryOption = "default",
    replace: Annotated[bool, typer.Option("--replace", help="Write over the file.")] = False,
) -> None:
    """Write a gallery, with all that it has learned and its model, to one file."""
    with connected() as client, bar("Exporting") as show:
        if file.exists() and not replace:
            raise ConflictError("file_exists", f"{file} exists: give --replace to write over it")
        client.export_gallery(gallery, file, transferred=show)
    say(f"Exported {gallery} to {file}.")


def import_(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="An export, or a backup.")
    ],
    gallery: GalleryOption = "default",
    as_json: JsonOption = False,
) -> None:
    """Make a new gallery from an export."""
    with connected() as client, bar("Importing") as show:
        if any(one.name == gallery for one in client.galleries()):  # better told before the upload
            detail = f"the gallery {gallery} already exists: name a new one with --gallery"
            raise ConflictError("gallery_exists", detail)
        made = client.import_gallery(gallery, file, transferred=show)
    if as_json:
        print_json(made)
    else:
        say(f"Imported {counted(made.tracklets, 'tracklet')} as the gallery {made.name}.")
