"""The models that the worker has loaded."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from resight.bundles.bundle import Bundle
from resight.bundles.manifest import Manifest
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor, join
from resight.domain.errors import InvalidInputError
from resight.domain.settings import Settings
from resight.matching.projection import Projection
from resight.media.figures import walk

LOADED = 4


@dataclass(frozen=True, eq=False)
class Model:
    extractor: Extractor
    manifest: Manifest


def load_model(bundle: Bundle, settings: Settings) -> Model:
    """Load it and try it, which also compiles and pages in what the first request would."""
    extractor = Extractor.load(bundle, settings)
    for descriptor, weights in bundle.manifest.descriptors.items():
        (blocks,) = extractor.blocks([ChosenFrames(walk(0, frames=2), [[0, 1]])], weights)
        try:
            projection = Projection.from_bytes(bundle.projection(descriptor))
            sound = bool(np.isfinite(projection.transform(join(blocks, weights))).all())
        except (KeyError, ValueError, SafetensorError):
            sound = False
        if not sound:
            detail = (
                f"{bundle.folder}: its network and {descriptor} projection give no finite embedding"
            )
            raise InvalidInputError("bad_bundle", detail)
    return Model(extractor, bundle.manifest)


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loaded: dict[Path, Model] = {}
        self._used: dict[Path, float] = {}
        self._loading = threading.Lock()

    def __contains__(self, folder: Path) -> bool:
        return folder in self._loaded

    def __getitem__(self, folder: Path) -> Model:
        """Requests for a model that is loaded never wait for one that is loading."""
        self._used[folder] = time.monotonic()
        if model := self._loaded.get(folder):
            return model
        with self._loading:
            if folder not in self._loaded:
                model = load_model(Bundle.open(folder), self._settings)
                if len(self._loaded) >= LOADED:
                    del self._loaded[min(self._loaded, key=self._used.__getitem__)]
                self._loaded[folder] = model
            return self._loaded[folder]
