"""A bundle on disk. Anything missing or altered is an error, never a fallback."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from resight.bundles.manifest import Checksum, Manifest, projection_file
from resight.domain.errors import ConflictError, InvalidInputError
from resight.domain.resources import shipped

MANIFEST = "manifest.json"
DEFAULT = "market-dinov2"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path | None = None) -> "Bundle":
        """Open the bundle in `folder`, or the shipped one."""
        folder = folder or shipped("models") / DEFAULT
        try:
            manifest = Manifest.model_validate_json(_read(folder / MANIFEST))
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise _bad(folder / MANIFEST, f"{field}: {first['msg']}") from None
        descriptors = {*manifest.descriptors, manifest.default_descriptor}
        for name in (*manifest.architecture.weight_files, *map(projection_file, descriptors)):
            if name not in manifest.files:
                raise _bad(folder / MANIFEST, f"it has no checksum for {name}")
        return cls(folder, manifest)

    def read(self, name: str) -> bytes:
        content = _read(self.folder / name)
        if Checksum.of(content) != self.manifest.files[name]:
            raise _bad(self.folder / name, "it does not match the manifest's checksum")
        return content

    def files(self) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.manifest.files}

    def projection(self, descriptor: str) -> bytes:
        return self.read(projection_file(descriptor))


def require_vacant(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        detail = f"{folder} already holds a model: choose another folder, or remove it"
        raise ConflictError("bundle_exists", detail)


def write_bundle(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> Bundle:
    """The manifest goes last, so a write that is cut short fails its checksums."""
    folder.mkdir(parents=True, exist_ok=True)
    text = manifest.model_dump_json(indent=2) + "\n"
    for name, content in {**files, MANIFEST: text.encode()}.items():
        with (folder / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # galleries will rest on this copy
    return Bundle.open(folder)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _bad(path, str(error.strerror)) from None


def _bad(path: Path, cause: str) -> InvalidInputError:
    return InvalidInputError("bad_bundle", f"cannot load the model from {path}: {cause}")
