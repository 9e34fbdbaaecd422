"""`resight enroll`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    dimensions: Annotated[
        int | None, typer.Option(help="For a new gallery of your own vectors.")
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
        wanted = {"descriptor": "external" if dimensions else descriptor, "dimensions": dimensions}
        only_vectors = paths[0].suffix.lower() == ".npz" and not dimensions
        send = client.enrol_images if stills else client.enrol_tracklet
        if (
            _gallery(client, gallery, wanted, make=not only_vectors)["descriptor"] == "external"
            or only_vectors
        ):
            send = client.enrol_vectors
        answer = send(gallery, uploads, metadata=metadata, fps=fps, **fields)
    if as_json:
        print_json(answer)
    elif "tracklets" in answer:
        out.print(f"Enrolled {len(answer['tracklets'])} tracklets in {gallery}.")
    else:
        out.print(
            f"Enrolled {answer['id']} in {gallery}. {answer['selection']['reason']}", soft_wrap=True
        )


def _gallery(client: "Client", name: str, wanted: dict[str, Any], *, make: bool) -> Any:
    try:
        found = client.gallery(name)
    except ResightError as error:
        if error.code != "gallery_not_found":
            raise
        if not make:
            raise ResightError(error.code, f"{error}: give --dimensions to make one") from None
        try:
            client.create_gallery(name, **wanted)
            err.print(f"Made the gallery {name}.")
        except ResightError as clash:
            if clash.code != "gallery_exists":  # another command may have been quicker
                raise
        found = client.gallery(name)
    for option, value in wanted.items():
        if value and value != found[option]:
            detail = f"the gallery {name} already exists, with {option} {found[option]}"
            raise ResightError("wrong_descriptor", detail)
    return found
