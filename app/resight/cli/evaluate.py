"""`resight evaluate`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from resight.cli.consoles import out, progress_bars
from resight.cli.terminal import explained
from resight.domain.selection import DEFAULT_FPS

if TYPE_CHECKING:
    from resight.evaluation.results import Results

Names = list[str] | None
Numbers = list[int] | None


def _ablation(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Ablations: repeat one for a row each")


def evaluate(
    data: Annotated[
        Path, typer.Argument(help="A benchmark as distributed, or a PERSON/CAMERA/frames folder.")
    ],
    layout: Annotated[
        str | None,
        typer.Option(
            help="viper, cuhk01, prid450s, market1501, ilids-vid, prid2011, sdu-vid, mars, ward "
            "or folder. By default it is told from the content."
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A bundle's folder. By default, the one that is served.")
    ] = None,
    splits: Annotated[
        int, typer.Option(min=1, help="Half splits to average, where there is no official one.")
    ] = 10,
    seed: Annotated[
        int, typer.Option(min=0, help="The first split's seed; the rest count up.")
    ] = 0,
    shots: Annotated[
        str, typer.Option(help="multi: all of a person's pictures in a camera. single: one.")
    ] = "multi",
    fps: Annotated[float, typer.Option(help="The tracklets' frame rate.")] = DEFAULT_FPS,
    folder: Annotated[
        Path | None,
        typer.Option("--out", help="For results.json and report.html. By default, under runs/."),
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Where descriptors are kept. By default, your user cache.")
    ] = None,
    features: Annotated[
        Names, _ablation("walking-cycle, ffn-lomo, or any of trunk, ffn, lomo, elf16 joined by +.")
    ] = None,
    selection: Annotated[Names, _ablation("cycle (default), random, segments or all.")] = None,
    frames_per_cycle: Annotated[Numbers, _ablation("Frames pooled a cycle (default 4).")] = None,
    pooling: Annotated[Names, _ablation("max (default), mean or none.")] = None,
    layer: Annotated[
        Names, _ablation("parts, neck, softmax; for the papers' nets fc6, relu6, fc7, relu7.")
    ] = None,
    metric: Annotated[
        Names,
        _ablation(
            "bundle (the model's stored projection; the default where there is one), kissme, "
            "kissme-paper, xqda, lfda, mirror-kmfa, l1, l2 or cosine."
        ),
    ] = None,
    pca: Annotated[Numbers, _ablation("Components kept before a metric is fitted.")] = None,
    distance: Annotated[Names, _ablation("d_avg (default) or d_min.")] = None,
) -> None:
    """Score a model or a method on labelled data: CMC, mAP and an HTML report."""
    with explained("train"), progress_bars() as bars:
        from resight.datasets.layouts import READERS, read_dataset
        from resight.domain.settings import Settings
        from resight.evaluation import run
        from resight.evaluation.report import write_results
        from resight.evaluation.variants import Sweep, one_of

        data = data.resolve()
        dataset = read_dataset(data, one_of("--layout", layout, [*READERS]) if layout else None)
        sweep = Sweep(
            features=features or (),
            selection=selection or (),
            frames_per_cycle=frames_per_cycle or (),
            pooling=pooling or (),
            layer=layer or (),
            metric=metric or (),
            pca=pca or (),
            distance=distance or (),
        )
        settings = Settings.from_environment()
        cache = cache or settings.cache_dir / "evaluation"
        job = run.Run(
            dataset, sweep, settings, cache, model or settings.model, splits, seed, shots, fps
        )
        results = run.evaluate(job, bars.track)
        bars.stop()
        _show(results)
        folder = folder or Path("runs") / f"{data.name}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
        written = write_results(results, folder)
    out.print(f"Wrote {' and '.join(map(str, written))}", soft_wrap=True)


def _show(results: "Results") -> None:
    table = Table(*results.shown_options, box=box.SIMPLE_HEAD, pad_edge=False)
    for name in results.rows[0].figures:
        table.add_column(name, justify="right")
    for row in results.rows:
        table.add_row(*results.cells(row), *map(str, row.figures.values()))
    # At its full width even in a narrow window or a log, where Rich would cut figures short.
    table.width = out.measure(table, options=out.options.update_width(1000)).maximum
    out.print(f"{results.dataset}: {results.protocol}", soft_wrap=True)
    out.print(table, crop=False)
    for note in results.notes:
        out.print(note, soft_wrap=True)
