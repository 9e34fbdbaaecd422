"""`resight enroll --video FILE --tracks FILE`"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from resight.cli.remote import bar, follow, print_json
from resight.cli.terminal import INTERRUPTED, counted, note, say
from resight.domain.errors import ConflictError, InvalidInputError
from resight.domain.uploads import Upload
from resight.media.paths import frames_in

if TYPE_CHECKING:
    from resight.client import Client, Job

_CLASHES = {
    "tracklet_exists": "these tracks were enrolled before, with other options",
    "tracklet_erased": "these tracks were enrolled before, and some have since been erased",
}
_IF_CANCELLED = "Tracks that are already enrolled stay, and the same command adds the rest."


def enrol_footage(
    client: "Client",
    gallery: str,
    video: Path,
    tracks: Path,
    fields: dict[str, Any],
    *,
    as_json: bool,
) -> None:
    from resight.client import EnrolledFootage

    try:
        started = _start(client, gallery, video, tracks, fields)
    except KeyboardInterrupt:
        note("Stopped. Only a whole upload starts a job, which `resight jobs` would list.")
        raise typer.Exit(INTERRUPTED) from None
    job = follow(client, started, "Enrolling", _IF_CANCELLED)
    result = EnrolledFootage.model_validate(job.result)
    if as_json:
        print_json(result)
        return
    tracklets = counted(len(result.tracklets), "tracklet")
    if started.finished:
        say(f"Already in {gallery}, and not enrolled again: {tracklets}.")
    else:
        say(f"Enrolled {tracklets} in {gallery}.")
    for one in result.skipped:
        say(f"Skipped track {one.track}: {one.reason}")


def _start(
    client: "Client", gallery: str, video: Path, tracks: Path, fields: dict[str, Any]
) -> "Job":
    rows = Upload(tracks.name, tracks.read_bytes())
    options: dict[str, Any] = fields | {"id": fields["id"] or _id_of(video, rows.content)}
    try:
        with bar("Uploading") as show:
            return client.start_video(gallery, video, rows, transferred=show, **options)
    except ConflictError as error:
        if fields["id"] or error.code not in _CLASHES:
            raise
        detail = f"nothing was added to {gallery}: {_CLASHES[error.code]} ({error})"
        raise ConflictError(error.code, detail) from None


def _id_of(video: Path, tracks: bytes) -> str:
    """The same footage and tracks get the same id under any name, so they go in only once."""
    if not (video.is_dir() or video.is_file()):
        raise InvalidInputError("not_a_file", f"{video}: not a plain file, or a folder")
    files, digest = frames_in(video) if video.is_dir() else [video], hashlib.sha256(tracks)
    done, total = 0, sum(file.stat().st_size for file in files)
    with bar("Reading") as show:
        for file in files:
            with file.open("rb") as stream:
                while chunk := stream.read(2**20):
                    digest.update(chunk)
                    show(done := done + len(chunk), total)
    return digest.hexdigest()[:16]
