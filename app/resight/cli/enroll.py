"""`resight enroll`"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from resight.cli.enroll_footage import enrol_footage
from resight.cli.enroll_tree import enrol_tree, enrolled_line
from resight.cli.remote import (
    BoxOption,
    FpsOption,
    GalleryOption,
    JsonOption,
    boxes_of,
    connected,
    in_frame_order,
    print_json,
)
from resight.cli.terminal import counted, note, say
from resight.cli.tree import Tree
from resight.domain.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
)
from resight.domain.records import Descriptor

if TYPE_CHECKING:
    from resight.client import Client, Gallery, Tracklet

_VIDEO = "Footage"
_NEW = "If the gallery is new"


def enroll(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            help="One person's crops, their folder, a zip or a clip; a person/camera/frames tree; "
            "or an .npz of vectors.",
        ),
    ] = None,
    gallery: GalleryOption = "default",
    identity: Annotated[str | None, typer.Option(help="Who this is, if known.")] = None,
    camera: Annotated[str | None, typer.Option(help="The camera that saw them.")] = None,
    observed_at: Annotated[
        str | None, typer.Option(help="When, or when footage starts, as 2027-01-02T09:30:00Z.")
    ] = None,
    tracklet_id: Annotated[
        str | None, typer.Option("--id", help="The tracklet's id, or how the ids of many begin.")
    ] = None,
    metadata: Annotated[str | None, typer.Option(help="A JSON object to keep with it.")] = None,
    box: BoxOption = None,
    fps: FpsOption = None,
    stills: Annotated[
        bool, typer.Option("--stills", help="Each picture, or box, is a tracklet of its own.")
    ] = False,
    parallel: Annotated[
        int, typer.Option(min=1, max=64, help="Tracklets of a tree to send at once.")
    ] = 4,
    video: Annotated[
        Path | None,
        typer.Option(exists=True, help="A video, or a folder of frames.", rich_help_panel=_VIDEO),
    ] = None,
    tracks: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Its tracks, as MOT text.", rich_help_panel=_VIDEO
        ),
    ] = None,
    descriptor: Annotated[
        Literal["walking-cycle", "ffn-lomo"] | None, typer.Option(rich_help_panel=_NEW)
    ] = None,
    dimensions: Annotated[
        int | None, typer.Option(min=1, help="Of your own vectors.", rich_help_panel=_NEW)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a tracklet, a tree of them or tracked footage, making the gallery if there is none."""
    paths = paths or []
    if bool(video) != bool(tracks) or bool(video) == bool(paths):
        raise typer.BadParameter("give either files or a folder, or both --video and --tracks")
    if video and (box or stills):
        raise typer.BadParameter("--box and --stills are for pictures, and footage has --tracks")
    boxes = boxes_of(box, paths)
    fields: dict[str, Any] = {
        "id": tracklet_id,
        "identity": identity,
        "camera": camera,
        "observed_at": observed_at,
        "metadata": _metadata(metadata),
        "fps": fps,
    }
    with connected() as client:
        if boxes or not stills:
            paths = in_frame_order(paths)
        is_tree = len(paths) == 1 and paths[0].is_dir() and not boxes
        tree = Tree(paths[0], identity, camera, stills=stills) if is_tree else None
        is_npz = any(path.suffix.lower() == ".npz" for path in paths)
        if is_npz and len(paths) > 1:
            raise InvalidInputError("too_many_files", "give each .npz a command of its own")
        found = _gallery(
            client, gallery, "external" if dimensions else descriptor, dimensions, is_npz
        )
        if video and tracks:
            enrol_footage(client, gallery, video, tracks, fields, as_json=as_json)
        elif tree:
            enrol_tree(client, gallery, tree, fields, parallel, as_json=as_json)
        elif is_npz or (found.descriptor == "external" and len(paths) == 1):
            ids = client.enrol_vectors(gallery, paths[0], **fields)
            _tell_many([{"id": one} for one in ids], gallery, as_json)
        elif stills:
            _tell_many(client.enrol_images(gallery, paths, box=boxes, **fields), gallery, as_json)
        else:
            _tell_one(client.enrol_tracklet(gallery, paths, box=boxes, **fields), gallery, as_json)


def _metadata(text: str | None) -> dict[str, Any] | None:
    try:
        value = json.loads(text or "{}")
    except ValueError as error:
        raise typer.BadParameter(f"not JSON ({error})", param_hint="--metadata") from None
    if not isinstance(value, dict):
        raise typer.BadParameter('give an object, as {"door": 2}', param_hint="--metadata")
    return value or None


def _gallery(
    client: "Client", name: str, descriptor: Descriptor | None, dimensions: int | None, is_npz: bool
) -> "Gallery":
    try:
        found = client.gallery(name)
    except NotFoundError as absent:
        if absent.code != "gallery_not_found":
            raise
        if is_npz and not dimensions:
            raise NotFoundError(absent.code, f"{absent}: give --dimensions to make one") from None
        try:
            found = client.create_gallery(name, descriptor=descriptor, dimensions=dimensions)
            note(f"Made the gallery {name}.")
        except ConflictError:  # another command was quicker
            found = client.gallery(name)
        except ForbiddenError:
            detail = (
                f"{absent}, and only an admin key can make one: choose another with --gallery, "
                f"or have an admin run `resight galleries create {name}`"
            )
            raise ForbiddenError("forbidden", detail) from None
    for option, value in (("descriptor", descriptor), ("dimensions", dimensions)):
        if value and value != getattr(found, option):
            detail = f"the gallery {name} already exists, with {option} {getattr(found, option)}"
            raise InvalidInputError("wrong_descriptor", detail)
    return found


def _tell_one(tracklet: "Tracklet", gallery: str, as_json: bool) -> None:
    if as_json:
        print_json(tracklet)
    else:
        say(enrolled_line(tracklet, gallery))


def _tell_many(tracklets: Sequence[object], gallery: str, as_json: bool) -> None:
    if as_json:
        print_json({"tracklets": tracklets})
    else:
        say(f"Enrolled {counted(len(tracklets), 'tracklet')} in {gallery}.")
