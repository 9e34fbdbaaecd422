"""The models that the worker has loaded."""

import threading
import time
from dataclasses import dataclass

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
from resight.store.library import Library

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
        self._loaded: dict[str, Model] = {}
        self._used: dict[str, float] = {}
        self._loading = threading.Lock()

    def __contains__(self, model_id: str) -> bool:
        return model_id in self._loaded

    def __getitem__(self, model_id: str) -> Model:
        """Requests for a model that is loaded never wait for one that is loading."""
        self._used[model_id] = time.monotonic()
        if model := self._loaded.get(model_id):
            return model
        return self.load(Bundle.open(Library.of(self._settings).folder_of(model_id)))

    def load(self, bundle: Bundle) -> Model:
        name = bundle.manifest.id
        with self._loading:
            if name not in self._loaded:
                model = load_model(bundle, self._settings)
                if len(self._loaded) >= LOADED:
                    del self._loaded[min(self._loaded, key=self._used.__getitem__)]
                self._loaded[name], self._used[name] = model, time.monotonic()
            return self._loaded[name]
