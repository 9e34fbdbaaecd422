"""`resight tracklets` and `resight identities`"""

from typing import Annotated

import typer

from resight.cli.remote import (
    GalleryOption,
    JsonOption,
    LimitOption,
    connected,
    one_more,
    print_list,
)


def tracklets(
    gallery: GalleryOption = "default",
    identity: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera's.")] = None,
    limit: LimitOption = 100,
    as_json: JsonOption = False,
) -> None:
    """List a gallery's tracklets, in order of enrolment."""
    with connected() as client:
        print_list(
            client.tracklets(gallery, identity=identity, camera=camera, limit=one_more(limit)),
            ("Tracklet", "Identity", "Camera", "Frames", "Observed", "Enrolled"),
            lambda one: (
                one.id,
                one.identity,
                one.camera,
                one.frames,
                one.observed_at,
                one.enrolled_at,
            ),
            as_json=as_json,
            limit=limit,
        )


def identities(
    gallery: GalleryOption = "default", limit: LimitOption = 100, as_json: JsonOption = False
) -> None:
    """List a gallery's identities, in order of name."""
    with connected() as client:
        print_list(
            client.identities(gallery, limit=one_more(limit)),
            ("Identity", "Tracklets"),
            lambda one: (one.name, f"{one.tracklets:,}"),
            as_json=as_json,
            limit=limit,
        )
