"""Galleries, their models, and their export and import."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict, Unpack

from resight.client.calls import gallery_path, given
from resight.client.jobs import Jobs, Waiting
from resight.client.results import Adaptation, Gallery, Job, Model, Switch
from resight.client.streams import Transferred, WatchedFile, saving
from resight.domain.records import Descriptor, GalleryMetric
from resight.domain.selection import Profile


class GalleryOptions(TypedDict, total=False):
    false_match_rate: float
    profile: Profile
    retention_days: float | None


class Galleries(Jobs):
    def create_gallery(
        self,
        name: str,
        *,
        descriptor: Descriptor | None = None,
        dimensions: int | None = None,
        model: str | None = None,
        keep_frames: bool = True,
        **options: Unpack[GalleryOptions],
    ) -> Gallery:
        make = {"descriptor": descriptor, "dimensions": dimensions, "model": model}
        fields = given({"name": name, "keep_frames": keep_frames, **make, **options})
        return Gallery.model_validate(self._json("POST", "/v1/galleries", fields, repeatable=False))

    def galleries(self, *, limit: int | None = None) -> Iterator[Gallery]:
        return self._pages(Gallery, "/v1/galleries", limit)

    def gallery(self, name: str) -> Gallery:
        return Gallery.model_validate(self._get(gallery_path(name)))

    def change_gallery(self, name: str, **options: Unpack[GalleryOptions]) -> Gallery:
        """Options that are left out stay. `retention_days=None` keeps tracklets for good."""
        answer = self._json("PATCH", gallery_path(name), options, repeatable=True)
        return Gallery.model_validate(answer)

    def erase_gallery(self, name: str) -> None:
        # By the time of a retry, the name could be a new gallery's.
        self._connection.send("DELETE", gallery_path(name), repeatable=False)

    def export_gallery(
        self, name: str, file: str | os.PathLike[str], *, transferred: Transferred | None = None
    ) -> None:
        with saving(Path(file), transferred) as save:
            self._connection.send("GET", f"{gallery_path(name)}/export", repeatable=True, read=save)

    def import_gallery(
        self, name: str, file: str | os.PathLike[str], *, transferred: Transferred | None = None
    ) -> Gallery:
        """Make a new gallery of this name from an export or a backup."""
        with WatchedFile(Path(file), transferred) as source:
            path, files = f"{gallery_path(name)}/import", [("files", Path(file).name, source)]
            answer = self._form(path, files, {}, repeatable=False, streamed=True)
        return Gallery.model_validate(answer)

    def models(self) -> Iterator[Model]:
        return self._pages(Model, "/v1/models", None)

    def start_adapt(self, gallery: str, *, metric: GalleryMetric | None = None) -> Job:
        return self._start(gallery, "adapt", metric=metric)

    def adapt(
        self, gallery: str, *, metric: GalleryMetric | None = None, **waiting: Unpack[Waiting]
    ) -> Adaptation:
        job = self.wait(self.start_adapt(gallery, metric=metric), **waiting)
        return Adaptation.model_validate(job.result)

    def start_rebuild(
        self, gallery: str, *, model: str | None = None, descriptor: Descriptor | None = None
    ) -> Job:
        return self._start(gallery, "rebuild", model=model, descriptor=descriptor)

    def rebuild(
        self,
        gallery: str,
        *,
        model: str | None = None,
        descriptor: Descriptor | None = None,
        **waiting: Unpack[Waiting],
    ) -> Switch:
        job = self.start_rebuild(gallery, model=model, descriptor=descriptor)
        return Switch.model_validate(self.wait(job, **waiting).result)

    def start_rollback(self, gallery: str) -> Job:
        return self._start(gallery, "rollback")

    def rollback(self, gallery: str, **waiting: Unpack[Waiting]) -> Switch:
        return Switch.model_validate(self.wait(self.start_rollback(gallery), **waiting).result)

    def _start(self, gallery: str, change: str, **fields: object) -> Job:
        # A second change would take the first one's place as what a rollback undoes.
        path = f"{gallery_path(gallery)}/{change}"
        return Job.model_validate(self._json("POST", path, given(fields), repeatable=False))
