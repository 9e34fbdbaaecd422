from pathlib import Path
import typer

app = typer.Typer()


@app.command()
def train(data: Path, out: Path = Path("runs/model"), minutes: float = 60, preset: str = "dinov2-small", seed: int = 0) -> None:
    from resight.datasets.layouts import read_dataset
    from resight.training.data import fingerprint, partition, samples_of
    from resight.training.loop import Trainer
    from resight.training.presets import recipe_for

    samples = samples_of(partition(read_dataset(data), seed)[0])
    trainer = Trainer(samples, recipe_for(preset), out.with_name(out.name + ".checkpoint"), seed, fingerprint(samples, seed))
    trainer.train(60 * minutes, lambda p: p.steps % 10 or print(p, trainer.misclassified.mean(), flush=True))


@app.command()
def serve() -> None: ...
