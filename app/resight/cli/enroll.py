"""`resight enroll`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resight.cli.remote import (
    FpsOption,
    GalleryOption,
    JsonOption,
    connected,
    print_json,
    read_tracklet,
)
from resight.cli.terminal import err, out
from resight.domain.errors import ResightError
from resight.media.paths import read_uploads

if TYPE_CHECKING:
    from resight.client.http import Client


def enroll(
    paths: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            help="One person: crops, their folder, a zip or a clip. Or an .npz of vectors.",
        ),
    ],
    gallery: GalleryOption = "default",
    identity: Annotated[str | None, typer.Option(help="Who this is, if known.")] = None,
    camera: Annotated[str | None, typer.Option(help="The camera that saw them.")] = None,
    observed_at: Annotated[str | None, typer.Option(help="When, as 2027-01-02T09:30:00Z.")] = None,
    tracklet_id: Annotated[
        str | None, typer.Option("--id", help="Makes it safe to run again.")
    ] = None,
    metadata: Annotated[str | None, typer.Option(help="A JSON object to keep with it.")] = None,
    fps: FpsOption = None,
    stills: Annotated[
        bool, typer.Option("--stills", help="Each picture is a tracklet of its own.")
    ] = False,
    descriptor: Annotated[
        str | None, typer.Option(help="For a new gallery: walking-cycle or ffn-lomo.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a tracklet, making the gallery if there is none."""
    fields = {"id": tracklet_id, "identity": identity, "camera": camera, "observed_at": observed_at}
    with connected() as client:
        uploads = (
            [one for path in paths for one in read_uploads(path)]
            if stills
            else read_tracklet(paths)
        )
        external = _descriptor_of(client, gallery, descriptor) == "external"
        send = (
            client.enrol_vectors
            if external
            else client.enrol_images
            if stills
            else client.enrol_tracklet
        )
        answer = send(gallery, uploads, metadata=metadata, fps=fps, **fields)
    if as_json:
        print_json(answer)
    elif "tracklets" in answer:
        out.print(f"Enrolled {len(answer['tracklets'])} tracklets in {gallery}.")
    else:
        out.print(
            f"Enrolled {answer['id']} in {gallery}. {answer['selection']['reason']}", soft_wrap=True
        )


def _descriptor_of(client: "Client", gallery: str, wanted: str | None) -> str:
    try:
        found = client.gallery(gallery)
    except ResightError as error:
        if error.code != "gallery_not_found":
            raise
        try:
            client.create_gallery(gallery, descriptor=wanted)
            err.print(f"Made the gallery {gallery}.")
        except ResightError as clash:
            if clash.code != "gallery_exists":  # another command may have been quicker
                raise
        found = client.gallery(gallery)
    if wanted and wanted != found["descriptor"]:
        detail = f"--descriptor: the gallery {gallery} already exists, and is {found['descriptor']}"
        raise ResightError("wrong_descriptor", detail)
    return str(found["descriptor"])
