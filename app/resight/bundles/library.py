"""The bundles in a data folder. A gallery's stays here, whatever the package ships later."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from resight.bundles.bundle import MANIFEST, Bundle, write_bundle
from resight.domain.errors import NotFoundError


@dataclass(frozen=True)
class Library:
    folder: Path

    def install(self, bundle: Bundle) -> Bundle:
        """Copy a bundle in, checking every file. One that is here already is left as it is."""
        target = self.folder / bundle.manifest.content_hash
        if not target.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as staging:
                files = {name: bundle.read(name) for name in bundle.manifest.files}
                write_bundle(Path(staging, "bundle"), bundle.manifest, files).folder.rename(target)
        return Bundle.open(target)

    def every(self) -> list[Bundle]:
        """In order of installation."""
        manifests = sorted(self.folder.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime)
        return [Bundle.open(path.parent) for path in manifests]

    def find(self, model: str) -> Bundle:
        """`model` is an id, or a name, which means the last of that name to be installed."""
        installed = self.every()
        for bundle in reversed(installed):
            if model in (bundle.manifest.id, bundle.manifest.name):
                return bundle
        known = ", ".join(bundle.manifest.id for bundle in installed) or "none"
        detail = f"model: {model!r} is not installed (these are: {known}); see `resight models`"
        raise NotFoundError("model_not_found", detail)

    def folder_of(self, model_id: str) -> Path:
        return self.folder / model_id.rpartition("@")[2]
