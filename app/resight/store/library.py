"""The site's models. A gallery's stays here, whatever the package ships later."""

import io
import logging
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from resight.bundles.bundle import MANIFEST, Bundle
from resight.bundles.manifest import Manifest
from resight.domain.errors import ConflictError, InvalidInputError, NotFoundError
from resight.domain.settings import Settings
from resight.store.blobs import Blobs, Folder, open_blobs

log = logging.getLogger(__name__)

_IMPORTED = "imported/mark"


@dataclass(frozen=True)
class Library:
    blobs: Blobs
    own: Folder
    """This machine's copies. Where `blobs` is that same folder, there is nothing to fetch."""

    @classmethod
    def of(cls, settings: Settings) -> "Library":
        settings.data_dir.mkdir(0o700, parents=True, exist_ok=True)
        return cls(open_blobs(settings), Folder(settings.data_dir))

    def install(self, bundle: Bundle, *, imported: bool = False) -> Bundle:
        """Copy a bundle in, checking every file, unless a sound copy is here already.

        One that is `imported` with a gallery does not change what its name means.
        """
        folder = _folder(bundle.manifest.id)
        try:
            Bundle.open(self.own.root / folder).files()
            sound = True
        except InvalidInputError:
            sound = False
        for place in dict.fromkeys([self.own, self.blobs]):
            whole = sound if place == self.own else f"{folder}/{MANIFEST}" in place.listing(folder)
            for name in () if whole else bundle.manifest.files:
                place.put(f"{folder}/{name}", io.BytesIO(bundle.read(name)))
            if not imported:
                place.delete(f"{folder}/imported")
            elif not whole:
                place.put(f"{folder}/{_IMPORTED}", io.BytesIO())
            if not (imported and whole):  # last, so that a copy cut short is no bundle
                with (bundle.folder / MANIFEST).open("rb") as manifest:
                    place.put(f"{folder}/{MANIFEST}", manifest)
        return Bundle.open(self.own.root / folder)

    def every(self) -> list[Manifest]:
        """In order of installation, after any that were only imported."""
        written, manifests = self.blobs.listing("models"), []

        def order(name: str) -> tuple[bool, float]:
            return name.replace(MANIFEST, _IMPORTED) not in written, written[name]

        for name in sorted(written, key=order):
            if name.endswith(f"/{MANIFEST}"):
                try:
                    with self.blobs.open(name) as file:
                        manifests.append(Manifest.model_validate_json(file.read()))
                except ValidationError:  # it must not hide the others
                    log.warning("%s is not a manifest that this release can read", name)
        return manifests

    def find(self, model: str) -> Bundle:
        """`model` is an id, or a name, which means the last of that name to be installed."""
        installed = self.every()
        for manifest in reversed(installed):
            if model in (manifest.id, manifest.name):
                return Bundle.open(self.folder_of(manifest.id))
        known = ", ".join(manifest.id for manifest in installed) or "none"
        detail = f"model: {model!r} is not installed (these are: {known}); see `resight models`"
        raise NotFoundError("model_not_found", detail)

    def folder_of(self, model_id: str) -> Path:
        """This machine's copy, which is fetched if need be."""
        folder = _folder(model_id)
        manifest = f"{folder}/{MANIFEST}"
        if not (self.own.root / manifest).exists():
            names = self.blobs.listing(folder)
            if manifest not in names:
                detail = f"the model {model_id} is gone from the site's storage: install it again"
                raise ConflictError("model_missing", detail)
            for name in sorted(names, key=manifest.__eq__):
                with self.blobs.open(name) as source:
                    self.own.put(name, source)
        return self.own.root / folder


def _folder(model_id: str) -> str:
    content_hash = model_id.rpartition("@")[2]
    if not content_hash.isalnum():
        raise InvalidInputError("bad_bundle", f"{model_id!r} is not a model's id")
    return f"models/{content_hash}"
