"""`resight audit`"""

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
from resight.domain.access import Action

SHOWN_IDS = 3


def audit(
    gallery: AnyGalleryOption = None,
    key_id: Annotated[str | None, typer.Option("--key", help="Only this key's, by its id.")] = None,
    action: Action | None = None,
    tracklet: Annotated[str | None, typer.Option(help="Only what touched this id.")] = None,
    after: Annotated[
        str | None, typer.Option(help="From this time on, as 2027-01-02T09:30:00Z.")
    ] = None,
    before: Annotated[str | None, typer.Option(help="Up to this time.")] = None,
    limit: LimitOption = 50,
    as_json: JsonOption = False,
) -> None:
    """List who searched, viewed, exported and erased what, newest first."""
    with connected() as client:
        entries = client.audit(
            gallery=gallery,
            key_id=key_id,
            action=action,
            tracklet=tracklet,
            after=after,
            before=before,
            limit=one_more(limit),
        )
        print_list(
            entries,
            ("Time", "Key", "Name", "Action", "Operation", "Gallery", "Tracklets"),
            lambda one: (
                one.at,
                one.key_id,
                one.key_name,
                one.action,
                one.operation,
                one.gallery,
                _some(one.tracklets),
            ),
            as_json=as_json,
            limit=limit,
        )


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - SHOWN_IDS:,} more" if len(ids) > SHOWN_IDS else ""
    return ", ".join(ids[:SHOWN_IDS]) + more
