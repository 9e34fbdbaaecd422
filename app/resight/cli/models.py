"""`resight models`"""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.table import Table

from resight.cli.consoles import out
from resight.cli.terminal import explained
from resight.domain.errors import NotFoundError

if TYPE_CHECKING:
    from resight.bundles.bundle import Bundle
    from resight.domain.settings import Settings

models = typer.Typer(help="List, check, install and wrap models.", no_args_is_help=True)
Source = Annotated[str, typer.Argument(help="A bundle's folder, or a Hugging Face repository.")]


@models.command("list")
def list_models() -> None:
    """List the models that galleries at this site can use."""
    with explained():
        from resight.bundles.bundle import Bundle
        from resight.domain.settings import Settings
        from resight.store.library import Library

        settings = Settings.from_environment()
        default = Bundle.open(settings.model)
        manifests = {one.id: one for one in (default.manifest, *Library.of(settings).every())}
    table = Table(box=None, pad_edge=False)
    for heading in ("Model", "Descriptors", "Terms"):
        table.add_column(heading, overflow="fold")
    for name, manifest in manifests.items():
        training, mark = manifest.training, " (default)" * (name == default.manifest.id)
        table.add_row(
            name + mark, ", ".join(manifest.descriptors), training.terms if training else "-"
        )
    out.print(table)


@models.command()
def check(source: Source) -> None:
    """Check a bundle's files, load it, and describe a picture with it."""
    with explained("worker"), tempfile.TemporaryDirectory() as scratch:
        bundle, _ = _checked(source, Path(scratch))
    out.print(f"{bundle.manifest.id} is sound.")


@models.command()
def install(source: Source) -> None:
    """Check a bundle and copy it into the site's storage, where running servers find it."""
    with explained("worker"), tempfile.TemporaryDirectory() as scratch:
        from resight.store.library import Library

        bundle, settings = _checked(source, Path(scratch))
        installed = Library.of(settings).install(bundle)
    out.print(f"Installed {installed.manifest.id}.")


@models.command()
def wrap(
    network: Annotated[
        Path,
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="An ONNX file: one NCHW picture in, its embedding out.",
        ),
    ],
    folder: Annotated[Path, typer.Option("--out", help="The folder to write the bundle to.")],
    pixels: Annotated[
        Literal["imagenet", "raw"],
        typer.Option(
            help="imagenet: normalised, as for Torchreid. raw: 0 to 255, as for FastReID."
        ),
    ],
    height: Annotated[int, typer.Option(min=8, max=1024)] = 256,
    width: Annotated[int, typer.Option(min=8, max=1024)] = 128,
    colour_order: Literal["RGB", "BGR"] = "RGB",
) -> None:
    """Make a bundle of your own ONNX re-identification network."""
    with explained("worker"):
        from resight.bundles.architecture import Architecture
        from resight.training.wrap import wrap as wrapped

        scale = {"mean": (0, 0, 0), "std": (1 / 255,) * 3} if pixels == "raw" else {}
        shape = {"trunk": "onnx", "height": height, "width": width, "colour_order": colour_order}
        bundle = wrapped(network, Architecture.model_validate(shape | scale), folder.resolve())
    out.print(
        f"Wrote {bundle.folder}. Add it to the service with `resight models install`.",
        soft_wrap=True,
    )


def _checked(source: str, scratch: Path) -> tuple["Bundle", "Settings"]:
    from resight.bundles.bundle import Bundle
    from resight.domain.settings import Settings
    from resight.worker.models import load_model

    settings = Settings.from_environment()
    bundle = Bundle.open(Path(source) if Path(source).is_dir() else _downloaded(source, scratch))
    load_model(bundle, settings)
    return bundle, settings


def _downloaded(repository: str, folder: Path) -> Path:
    """Fetch the manifest and the files that it lists, and nothing else of the repository."""
    from huggingface_hub import hf_hub_download

    from resight.bundles.bundle import MANIFEST, Bundle

    def fetch(name: str) -> None:
        try:
            hf_hub_download(repository, name, local_dir=folder)
        except Exception as error:  # of the hub, of its HTTP client, or of the name
            detail = (
                f"{repository} is no folder, nor a Hugging Face repository with {name}: {error}"
            )
            raise NotFoundError("model_not_found", detail) from None

    fetch(MANIFEST)
    for name in Bundle.open(folder).manifest.files:
        fetch(name)
    return folder
