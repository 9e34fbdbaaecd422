"""The commands, in the order that a newcomer meets them."""

import typer

from resight.cli.adapt import adapt
from resight.cli.backup import backup, restore
from resight.cli.demo import demo
from resight.cli.enroll import enroll
from resight.cli.evaluate import evaluate
from resight.cli.inspect import inspect
from resight.cli.models import models
from resight.cli.search import search
from resight.cli.serve import migrate, serve, worker
from resight.cli.train import train

app = typer.Typer(
    help="Person re-identification across cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
)
for command in (serve, demo, enroll, search, adapt, inspect, evaluate, train):
    app.command()(command)
for operation in (worker, migrate, backup, restore):
    app.command(rich_help_panel="Operations")(operation)
app.add_typer(models, name="models")
