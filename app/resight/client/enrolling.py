"""Enrolling. Every call has an `id`, the caller's or a random one, so a retry adds nothing."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from resight.client.calls import Time, gallery_path, tracklet_path
from resight.client.jobs import Jobs
from resight.client.pictures import File, Pictures, Reading, picture_form
from resight.client.results import EnrolledFootage, Job, Tracklet
from resight.client.streams import Transferred, WatchedFile, ZippedFrames
from resight.client.tracklets import Labels
from resight.client.vectors import Vectors, npz
from resight.domain.errors import InvalidInputError
from resight.domain.uploads import Upload

_AS_JOB = {"Prefer": "respond-async"}


class Enrolment(Labels, total=False):
    id: str | None
    """Where a call makes many tracklets, they are `id-0`, `id-1` and so on."""


class PictureEnrolment(Enrolment, Reading, total=False):
    pass


class FootageEnrolment(Enrolment, total=False):
    fps: float | None


class Enrolling(Jobs):
    def enrol_tracklet(
        self, gallery: str, pictures: Pictures, **options: Unpack[PictureEnrolment]
    ) -> Tracklet:
        """One person: crops in order, or one zip of crops, or one cropped clip."""
        return Tracklet.model_validate(self._enrol(gallery, "tracklets", pictures, options))

    def start_tracklet(
        self, gallery: str, pictures: Pictures, **options: Unpack[PictureEnrolment]
    ) -> Job:
        return Job.model_validate(self._enrol(gallery, "tracklets", pictures, options, _AS_JOB))

    def enrol_images(
        self, gallery: str, pictures: Pictures, **options: Unpack[PictureEnrolment]
    ) -> list[Tracklet]:
        """One tracklet for each still, or for each box of one picture: all or none."""
        answer = self._enrol(gallery, "images", pictures, options)
        return list(map(Tracklet.model_validate, answer["tracklets"]))

    def start_images(
        self, gallery: str, pictures: Pictures, **options: Unpack[PictureEnrolment]
    ) -> Job:
        return Job.model_validate(self._enrol(gallery, "images", pictures, options, _AS_JOB))

    def extend_tracklet(
        self, gallery: str, tracklet_id: str, pictures: Pictures, **options: Unpack[Reading]
    ) -> Tracklet:
        """Add later frames of a track. The server knows frames that it has already been sent."""
        path = f"{tracklet_path(gallery, tracklet_id)}/frames"
        return Tracklet.model_validate(self._form(path, *picture_form(pictures, dict(options))))

    def enrol_vectors(
        self,
        gallery: str,
        vectors: Vectors | File,
        *,
        counts: Iterable[int] | None = None,
        ids: Iterable[str | int] | None = None,
        identities: Iterable[str | int | None] | None = None,
        cameras: Iterable[str | int | None] | None = None,
        times: Iterable[Time | None] | None = None,
        **options: Unpack[Enrolment],
    ) -> list[str]:
        """Enrol rows, or an .npz, in an external gallery, and return the tracklets' ids.

        `counts` gives each tracklet's number of rows, one by default. The other lists have one
        entry a tracklet, and `options` fill their gaps.
        """
        columns = {"ids": ids, "identities": identities, "cameras": cameras, "observed_at": times}
        if not isinstance(vectors, str | os.PathLike | bytes | Upload):
            vectors = npz(vectors, counts, columns)
        elif any(column is not None for column in (counts, *columns.values())):
            raise InvalidInputError("invalid_field", "an .npz holds its own counts and lists")
        path, files = f"{gallery_path(gallery)}/vectors", [_part("files", vectors, "vectors.npz")]
        return [one["id"] for one in self._form(path, files, _with_id(options))["tracklets"]]

    def start_video(
        self,
        gallery: str,
        footage: str | os.PathLike[str],
        tracks: File,
        *,
        transferred: Transferred | None = None,
        **options: Unpack[FootageEnrolment],
    ) -> Job:
        """Stream a video, or a zip or folder of frames, with a tracker's output as MOT text."""
        path, fields, footage = f"{gallery_path(gallery)}/videos", _with_id(options), Path(footage)
        rows = _part("tracks", tracks, "tracks")
        source = (ZippedFrames if footage.is_dir() else WatchedFile)(footage, transferred)
        with contextlib.closing(source):
            files = [rows, ("files", footage.resolve().name, source)]
            return Job.model_validate(self._form(path, files, fields, streamed=True))

    def enrol_video(
        self,
        gallery: str,
        footage: str | os.PathLike[str],
        tracks: File,
        *,
        transferred: Transferred | None = None,
        progress: Callable[[Job], object] | None = None,
        timeout: float | None = None,
        **options: Unpack[FootageEnrolment],
    ) -> EnrolledFootage:
        """One tracklet for each track. `observed_at` is when the footage starts."""
        job = self.start_video(gallery, footage, tracks, transferred=transferred, **options)
        job = self.wait(job, progress=progress, timeout=timeout)
        return EnrolledFootage.model_validate(job.result)

    def _enrol(
        self,
        gallery: str,
        kind: str,
        pictures: Pictures,
        options: Mapping[str, Any],
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        form = picture_form(pictures, _with_id(options))
        return self._form(f"{gallery_path(gallery)}/{kind}", *form, headers=headers)


def _with_id(options: Mapping[str, Any]) -> dict[str, Any]:
    chosen = options.get("id")
    return {**options, "id": secrets.token_hex(8) if chosen in (None, "") else chosen}


def _part(part: str, file: File, unnamed: str) -> tuple[str, str, bytes]:
    if isinstance(file, Upload):
        return part, file.name, file.content
    if isinstance(file, bytes):
        return part, unnamed, file
    return part, Path(file).name, Path(file).read_bytes()
