"""`resight search`"""

from pathlib import Path
from typing import Annotated

import typer

from resight.cli.remote import (
    FpsOption,
    GalleryOption,
    JsonOption,
    connected,
    print_json,
    print_matches,
    read_tracklet,
)
from resight.domain.search import Distance, Grouping


def search(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="The probe: a folder of crops, crops, a zip or a clip."),
    ] = None,
    gallery: GalleryOption = "default",
    tracklet: Annotated[
        str | None, typer.Option(help="A stored tracklet's id, as the probe.")
    ] = None,
    k: Annotated[int, typer.Option("-k", "--k", help="Matches wanted.")] = 10,
    camera: Annotated[str | None, typer.Option(help="The probe's own camera.")] = None,
    cameras: Annotated[
        list[str] | None, typer.Option(help="Keep only this camera. Repeatable.")
    ] = None,
    exclude_cameras: Annotated[
        list[str] | None, typer.Option(help="Leave this camera out. Repeatable.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(help="From this time on, as 2027-01-02T09:30:00Z.")
    ] = None,
    before: Annotated[str | None, typer.Option(help="Up to this time.")] = None,
    distance: Distance = "d_avg",
    group_by: Grouping = "tracklet",
    exact: Annotated[bool, typer.Option("--exact", help="Score every tracklet.")] = False,
    rerank: Annotated[bool, typer.Option("--rerank", help="Reorder by shared neighbours.")] = False,
    fps: FpsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank a gallery's tracklets against a probe."""
    if bool(paths) == bool(tracklet):
        raise typer.BadParameter("give the probe either as files or as --tracklet")
    with connected() as client:
        answer = client.search(
            gallery,
            read_tracklet(paths or []),
            tracklet_id=tracklet,
            k=k,
            camera=camera,
            cameras=cameras,
            exclude_cameras=exclude_cameras,
            after=after,
            before=before,
            distance=distance,
            group_by=group_by,
            exact=exact,
            rerank=rerank,
            fps=fps,
        )
    if as_json:
        print_json(answer)
    else:
        print_matches(answer)
