"""`resight train`"""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from resight.cli.consoles import err, out, progress_bars
from resight.cli.terminal import explained

if TYPE_CHECKING:
    from resight.training.loop import Progress

LOG_SECONDS = 30


def train(
    data: Annotated[
        Path,
        typer.Argument(
            help="A labelled data set, in any layout that `evaluate` reads.",
            exists=True,
            file_okay=False,
        ),
    ],
    folder: Annotated[
        Path, typer.Option("--out", help="The folder to write the bundle to.")
    ] = Path("runs/model"),
    preset: Annotated[
        str,
        typer.Option(help="dinov2-small, dinov2-small-hard, vgg-m, alexnet-ffn or timm:NAME."),
    ] = "dinov2-small",
    start: Annotated[
        Path | None,
        typer.Option(help="A bundle to take the first weights from.", exists=True, file_okay=False),
    ] = None,
    minutes: Annotated[
        float, typer.Option(min=0.001, help="Training time, counted across resumed runs.")
    ] = 60,
    seed: Annotated[
        int, typer.Option(min=0, help="Fixes the split, the batches and the new weights.")
    ] = 0,
) -> None:
    """Train a model. Run the same command again to resume from its last checkpoint."""
    with explained("train"), progress_bars() as bars:
        from resight.bundles.bundle import Bundle
        from resight.datasets.layouts import read_dataset
        from resight.training import run

        bar = bars.add_task("Training", total=60 * minutes)
        logged = time.monotonic()

        def report(progress: "Progress") -> None:
            nonlocal logged
            status = (
                f"Training: step {progress.steps}, loss {progress.loss:.2f}, "
                f"{progress.images / progress.seconds:.0f} images a second"
            )
            bars.update(bar, completed=progress.seconds, description=status)
            if not err.is_terminal and time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                err.print(f"{status}, minute {progress.seconds / 60:.1f} of {minutes:g}")

        folder = folder.resolve()
        # Names only: the manifest is shared with the model, and paths are the trainer's own.
        options = [
            "--out",
            folder.name,
            "--preset",
            preset,
            "--minutes",
            f"{minutes:g}",
            "--seed",
            str(seed),
            *(["--start", start.resolve().name] if start else []),
        ]
        command = shlex.join(["resight", "train", data.resolve().name, *options])
        checkpoint = folder.with_name(f"{folder.name}.checkpoint")
        first = Bundle.open(start) if start else None
        job = run.Run(read_dataset(data), folder, checkpoint, preset, minutes, seed, command, first)
        bundle = run.train(job, report, bars.track)
    out.print(
        f"Wrote {bundle.folder}. Serve it after `resight models install`.",
        soft_wrap=True,
    )
