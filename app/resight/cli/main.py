"""The commands, in the order that a newcomer meets them. Only the one that is run is loaded."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

_PANELS = {
    "Commands": "serve demo enroll search adapt",
    "Galleries": "galleries tracklets identities erase export import",
    "Models": "models inspect evaluate train",
    "Operations": "keys jobs audit worker migrate backup restore",
}
_PANEL_OF = {name: panel for panel, names in _PANELS.items() for name in names.split()}
_ELSEWHERE = {
    "tracklets": "contents.tracklets",
    "identities": "contents.identities",
    "export": "transfer.export",
    "import": "transfer.import_",
    "worker": "serve.worker",
    "migrate": "serve.migrate",
    "restore": "backup.restore",
}
"""Every other command has a module of its own name."""


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_PANEL_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # A slip of the finger is compared with them all, for "Did you mean".
        for name in [cmd_name] if cmd_name in _PANEL_OF else _PANEL_OF:
            self.commands[name] = _load(name)
        return self.commands.get(cmd_name)


def _load(name: str) -> Any:
    module, attribute = _ELSEWHERE.get(name, f"{name}.{name}").split(".")
    command, holder = getattr(import_module(f"resight.cli.{module}"), attribute), typer.Typer()
    if isinstance(command, typer.Typer):
        holder.add_typer(command, name=name, rich_help_panel=_PANEL_OF[name])
    else:
        holder.command(name, rich_help_panel=_PANEL_OF[name])(command)
    return get_group(holder).commands[name]


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
)


@app.callback()
def resight() -> None:
    """Person re-identification across cameras."""
