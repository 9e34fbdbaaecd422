"""`resight keys`"""

from typing import Annotated, cast

import typer

from resight.cli.remote import JsonOption, connected, print_json, print_list
from resight.cli.terminal import note, say
from resight.domain.access import Role

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will hold it.")],
    roles: Annotated[
        list[str], typer.Option("--role", help="admin, enrol, search or metrics. Repeatable.")
    ],
    galleries: Annotated[
        list[str] | None,
        typer.Option("--gallery", "-g", help="One that it reaches. Repeatable. Default: all."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a key, and print it this once."""
    with connected() as client:
        made = client.create_key(name, cast(list[Role], roles), galleries=galleries or None)
    if as_json:
        print_json(made)
    else:
        note(f"Made the key {made.id}, for {made.name}. Keep this: it cannot be shown again.")
        say(made.key)


@keys.command("list")
def list_keys(as_json: JsonOption = False) -> None:
    """List the keys that have been made, without their secrets."""
    with connected() as client:
        print_list(
            client.api_keys(),
            ("Id", "Name", "Roles", "Galleries", "Made", "Revoked"),
            lambda one: (
                one.id,
                one.name,
                one.roles,
                one.galleries or "(all)",
                one.created_at,
                one.revoked_at,
            ),
            as_json=as_json,
        )


@keys.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")],
) -> None:
    """Refuse a key from now on."""
    with connected() as client:
        client.revoke_key(key_id)
    say(f"Revoked the key {key_id}.")
