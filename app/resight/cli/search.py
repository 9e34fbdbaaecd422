"""`resight search`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
from resight.cli.terminal import print_table, say
from resight.domain.search import Distance, Grouping

if TYPE_CHECKING:
    from resight.client import Matches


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
    box: BoxOption = None,
    fps: FpsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank a gallery's tracklets against a probe."""
    if bool(paths) == bool(tracklet):
        raise typer.BadParameter("give the probe either as files or as --tracklet")
    if tracklet and box:
        raise typer.BadParameter("a stored tracklet takes none", param_hint="--box")
    boxes = boxes_of(box, paths or [])
    with connected() as client:
        answer = client.search(
            gallery,
            in_frame_order(paths) if paths else None,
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
            box=boxes,
            fps=fps,
        )
    if as_json:
        print_json(answer)
    else:
        print_matches(answer)


def print_matches(answer: "Matches") -> None:
    if not answer.matches:
        say("No tracklets to rank: the gallery is empty, or the filters keep none.")
        return
    rows = [
        (
            rank,
            f"{one.distance:.3f}",
            None if one.probability is None else f"{one.probability:.2f}",
            one.tracklet_id,
            one.identity,
            one.camera,
            one.observed_at,
        )
        for rank, one in enumerate(answer.matches, 1)
    ]
    headings = ("Rank", "Distance", "Probability", "Tracklet", "Identity", "Camera", "Observed")
    print_table(headings, rows)
    if answer.decision:
        say(f"Decision: {answer.decision}")
