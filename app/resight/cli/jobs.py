"""`resight jobs`"""

from typing import Annotated

import typer

from resight.cli.remote import (
    AnyGalleryOption,
    JsonOption,
    LimitOption,
    connected,
    one_more,
    print_list,
)
from resight.cli.terminal import say
from resight.domain.records import JobState

jobs = typer.Typer(help="List and cancel jobs.")
StateOption = Annotated[JobState | None, typer.Option(help="Only those in this state.")]


@jobs.callback(invoke_without_command=True)
def list_by_default(
    context: typer.Context,
    gallery: AnyGalleryOption = None,
    state: StateOption = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    if not context.invoked_subcommand:
        list_jobs(gallery, state, limit, as_json)


@jobs.command("list")
def list_jobs(
    gallery: AnyGalleryOption = None,
    state: StateOption = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    """List jobs, newest first. This is the default."""
    with connected() as client:
        print_list(
            client.jobs(gallery=gallery, state=state, limit=one_more(limit)),
            ("Job", "Kind", "Gallery", "State", "Done", "Started", "Error"),
            lambda one: (
                one.id,
                one.kind,
                one.gallery,
                one.state,
                f"{int(100 * one.progress)}%",
                one.created_at,
                one.error and one.error["detail"],
            ),
            as_json=as_json,
            limit=limit,
        )


@jobs.command()
def cancel(job_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Stop a job. Tracks of footage that are already enrolled stay."""
    with connected() as client:
        client.cancel_job(job_id)
    say(f"Cancelled job {job_id}.")
