"""`resight galleries`"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from resight.cli.remote import JsonOption, connected, print_json, print_list
from resight.domain.records import Descriptor
from resight.domain.selection import Profile

if TYPE_CHECKING:
    from resight.client import Gallery

galleries = typer.Typer(help="List galleries, make one, or set its options.")

Rate = Annotated[
    float | None, typer.Option(help="The share of searches for a stranger that may be a match.")
]
Days = Annotated[
    str | None,
    typer.Option(metavar="DAYS|off", help="Erase tracklets this long after their enrolment."),
]
ProfileOption = Annotated[
    Profile | None, typer.Option(help="accurate describes twice as many frames of a long tracklet.")
]


@galleries.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: JsonOption = False) -> None:
    if not context.invoked_subcommand:
        list_galleries(as_json)


@galleries.command("list")
def list_galleries(as_json: JsonOption = False) -> None:
    """List those that your key reaches. This is the default."""
    with connected() as client:
        _print(client.galleries(), as_json)


@galleries.command()
def create(
    name: str,
    descriptor: Descriptor | None = None,
    dimensions: Annotated[int | None, typer.Option(help="Of your own vectors.")] = None,
    model: Annotated[str | None, typer.Option(help="An installed model's name or id.")] = None,
    keep_frames: Annotated[bool, typer.Option(help="Keep copies of the chosen frames.")] = True,
    false_match_rate: Rate = None,
    retention_days: Days = None,
    profile: ProfileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a gallery."""
    options = _options(false_match_rate, retention_days, profile)
    with connected() as client:
        made = client.create_gallery(
            name,
            descriptor=descriptor or ("external" if dimensions else None),
            dimensions=dimensions,
            model=model,
            keep_frames=keep_frames,
            **options,
        )
    _print_one(made, as_json)


@galleries.command("set")
def set_options(
    name: str,
    false_match_rate: Rate = None,
    retention_days: Days = None,
    profile: ProfileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a gallery's options. The others stay as they are."""
    if not (options := _options(false_match_rate, retention_days, profile)):
        raise typer.BadParameter("give --false-match-rate, --retention-days or --profile")
    with connected() as client:
        _print_one(client.change_gallery(name, **options), as_json)


def _options(rate: float | None, days: str | None, profile: Profile | None) -> dict[str, Any]:
    asked = {"false_match_rate": rate, "profile": profile}
    options: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    if days is not None:
        try:
            options["retention_days"] = None if days == "off" else float(days)
        except ValueError:
            raise typer.BadParameter(
                "give a number, or off", param_hint="--retention-days"
            ) from None
    return options


def _print_one(gallery: "Gallery", as_json: bool) -> None:
    if as_json:
        print_json(gallery)
    else:
        _print([gallery], as_json=False)


def _print(found: Iterable["Gallery"], as_json: bool) -> None:
    print_list(
        found,
        ("Gallery", "Tracklets", "Descriptor", "Profile", "False matches", "Retention", "Model"),
        lambda one: (
            one.name,
            f"{one.tracklets:,}",
            one.descriptor,
            one.profile,
            f"{one.false_match_rate:g}",
            f"{one.retention_days:g} days" if one.retention_days else "off",
            one.model,
        ),
        as_json=as_json,
    )
