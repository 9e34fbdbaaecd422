"""Enrolling footage: one tracklet for each of a tracker's tracks."""

import contextlib
import io
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import IO, Any

import msgspec

from resight.domain.access import Actor
from resight.domain.errors import InvalidInputError
from resight.domain.records import Gallery, Job, Labels
from resight.domain.uploads import Spooled, Upload
from resight.media.tracks import read_tracks
from resight.services import jobs, writing
from resight.services.describe import describe, network_of
from resight.services.enrol import new_id, numbered_id
from resight.services.service import Service
from resight.store import tracklets
from resight.store.blobs import disk_errors
from resight.store.database import Connection
from resight.worker.messages import Cutting, CutTrack, Description

AT_ONCE = 16
CUTTING_SHARE = 0.6


@dataclass(frozen=True)
class _Video:
    id: str
    labels: Labels
    fps: float | None
    footage_name: str
    tracks_name: str


def start(
    service: Service,
    actor: Actor,
    gallery: Gallery,
    footage: Spooled,
    tracks: Upload,
    chosen_id: str | None,
    labels: Labels,
    fps: float | None,
) -> Job:
    """What is wrong with the tracks or the ids is told now, and not by a failed job."""
    network_of(gallery)
    video = _Video(chosen_id or new_id(), labels, fps, footage.name, tracks.name)
    ids = [numbered_id(video.id, number) for number in read_tracks(tracks).numbers]
    digest = writing.digest_of(["video", vars(labels), fps], [footage.sha256, tracks.content])

    def check_ids(connection: Connection, earlier: Job | None) -> None:
        # A late retry is refused, but a job that was cut short may be finished, less the erased.
        is_late = earlier and earlier.state == "succeeded"
        (tracklets.earlier_attempt if is_late else tracklets.made_by)(
            connection, gallery, ids, digest
        )

    return jobs.start_enrolment(
        service,
        actor,
        gallery,
        {"footage": footage.file, "tracks": io.BytesIO(tracks.content)},
        kind="video",
        chosen_id=video.id,
        identity=labels.identity,
        arguments=msgspec.to_builtins(video),
        digest=digest,
        check_ids=check_ids,
    )


def work(service: Service, run: jobs.Run) -> dict[str, Any]:
    """All is cut before any is enrolled, so footage that turns out bad leaves nothing behind."""
    video = msgspec.convert(run.arguments, _Video)
    with service.database.reading() as connection:
        gallery = run.gallery(connection)
    names = (video.footage_name, video.tracks_name)
    cutting = Cutting(jobs.folder_of(run.job.id), *names, video.fps, gallery.profile)
    with disk_errors(), tempfile.TemporaryFile(dir=service.settings.data_dir) as scratch:
        count, skipped = run.patiently(lambda: _cut(service, run, cutting, scratch))
        scratch.seek(0)
        cut: Iterator[CutTrack] = (pickle.load(scratch) for _ in range(count))
        enrolled: list[int] = []
        while batch := list(islice(cut, AT_ONCE)):
            run.report(CUTTING_SHARE + (1 - CUTTING_SHARE) * len(enrolled) / count)
            skipped |= _enrol(service, run, gallery, video, batch)
            enrolled += [one.number for one in batch if one.number not in skipped]
    return {
        "tracklets": [{"id": numbered_id(video.id, number)} for number in sorted(enrolled)],
        "skipped": [{"track": number, "reason": skipped[number]} for number in sorted(skipped)],
    }


def _cut(
    service: Service, run: jobs.Run, cutting: Cutting, scratch: IO[bytes]
) -> tuple[int, dict[int, str]]:
    count, skipped = 0, dict[int, str]()
    scratch.seek(0)
    with contextlib.closing(service.worker.cut(cutting)) as pieces:
        for piece in pieces:
            run.report(CUTTING_SHARE * piece.done)
            for track in piece.tracks:
                pickle.dump(track, scratch)
            count += len(piece.tracks)
            skipped |= piece.skipped
    return count, skipped


def _enrol(
    service: Service, run: jobs.Run, gallery: Gallery, video: _Video, batch: list[CutTrack]
) -> dict[int, str]:
    """Enrol those that an earlier attempt did not, and return any that have been erased since."""
    digest, named = run.job.digest or b"", {numbered_id(video.id, one.number): one for one in batch}

    def settled(connection: Connection) -> tuple[set[str], set[str]]:
        erased = tracklets.erased_among(connection, gallery, list(named))
        return erased, {*erased, *tracklets.made_by(connection, gallery, list(named), digest)}

    with service.database.reading() as connection:
        erased, done = settled(connection)
    new = {name: track for name, track in named.items() if name not in done}

    def describer(now: Gallery) -> list[Description]:
        frames = [Upload(name, jpeg) for name, track in new.items() for jpeg in track.jpegs]
        selections = [track.selection for track in new.values()]
        found = run.patiently(lambda: describe(service, now, "kept", frames, selections=selections))
        return [
            replace(one, frames=track.frames, kept=track.jpegs if now.keep_frames else [])
            for one, track in zip(found, new.values(), strict=True)
        ]

    if new:
        with writing.described(service, gallery, describer) as (connection, now, found):
            run.guard(connection)
            erased, done = settled(connection)  # the same request may be running under another key
            if still := {
                name: one for name, one in zip(new, found, strict=True) if name not in done
            }:
                own = run.labels_now(connection, video.labels)
                labels = {name: _timed(own, new[name]) for name in still}
                writing.add(service, connection, now, labels, list(still.values()), digest)
    return {named[name].number: "its tracklet has been erased" for name in erased}


def _timed(labels: Labels, track: CutTrack) -> Labels:
    place = {
        "track": track.number,
        "first_frame": track.first_frame,
        "last_frame": track.last_frame,
        "starts": round(track.starts, 3),
        "ends": round(track.ends, 3),
    }
    try:
        observed_at = labels.observed_at and labels.observed_at + timedelta(seconds=track.starts)
    except OverflowError:
        raise InvalidInputError("invalid_field", "observed_at: it is too late a time") from None
    return replace(labels, observed_at=observed_at, metadata={"footage": place} | labels.metadata)
