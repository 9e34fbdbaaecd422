"""`resight erase`"""

from typing import Annotated

import typer

from resight.cli.remote import GalleryOption, connected
from resight.cli.terminal import counted, plain, say

erase = typer.Typer(help="Erase a tracklet, an identity or a gallery.", no_args_is_help=True)
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@erase.command()
def tracklet(
    tracklet_id: Annotated[str, typer.Argument(metavar="ID")],
    gallery: GalleryOption = "default",
    yes: Yes = False,
) -> None:
    """Erase one tracklet. Its id cannot be used again."""
    what = f"the tracklet {tracklet_id} from {gallery}"
    with connected() as client:
        if not yes:
            _ask(what, f"of {client.tracklet(gallery, tracklet_id).identity or 'no identity'}")
        client.erase_tracklet(gallery, tracklet_id)
    say(f"Erased {what}.")


@erase.command()
def identity(name: str, gallery: GalleryOption = "default", yes: Yes = False) -> None:
    """Erase every tracklet of one person."""
    what = f"the identity {name} from {gallery}"
    with connected() as client:
        if not yes:
            _ask(what, counted(client.identity(gallery, name).tracklets, "tracklet"))
        client.erase_identity(gallery, name)
    say(f"Erased {what}.")


@erase.command()
def gallery(name: str, yes: Yes = False) -> None:
    """Erase a gallery, with all that it holds and has learned."""
    what = f"the gallery {name}"
    with connected() as client:
        if not yes:
            _ask(what, counted(client.gallery(name).tracklets, "tracklet"))
        client.erase_gallery(name)
    say(f"Erased {what}.")


def _ask(what: str, extent: str) -> None:
    typer.confirm(plain(f"Erase {what} ({extent}) for good?"), abort=True, err=True)
