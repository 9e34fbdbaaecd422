"""The bundles in a data folder. A gallery's stays here, whatever the package ships later."""

import logging
from dataclasses import dataclass
from pathlib import Path

from resight.bundles.bundle import MANIFEST, Bundle, write_bundle
from resight.domain.errors import InvalidInputError, NotFoundError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Library:
    folder: Path

    def install(self, bundle: Bundle) -> Bundle:
        """Copy a bundle in, checking every file, unless a sound copy is here already."""
        target = self.folder / bundle.manifest.content_hash
        try:
            Bundle.open(target).files()
            (target / MANIFEST).touch()
        except InvalidInputError:
            write_bundle(target, bundle.manifest, bundle.files())
        return Bundle.open(target)

    def every(self) -> list[Bundle]:
        """In order of installation."""
        bundles = []
        for path in sorted(
            self.folder.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime
        ):
            try:
                bundles.append(Bundle.open(path.parent))
            except InvalidInputError as error:  # it must not hide the others
                log.warning("%s", error)
        return bundles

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
