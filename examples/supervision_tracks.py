"""Enrol people as a tracker follows them, from `supervision` detections with tracker ids.

    python examples/supervision_tracks.py VIDEO TRACKS GALLERY CAMERA

The gallery must exist. TRACKS, in MOT text, stands in for a detector and tracker of your own.
"""

import secrets
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import supervision as sv

from resight.client import Client

SECONDS_A_CALL = 4
SECONDS_TO_LOSE = 1
SMALLEST_SIDE = 8

Tracked = tuple[np.ndarray, sv.Detections]
"""A frame, [height, width, 3] uint8 in BGR, and the people in it."""


@dataclass
class Track:
    crops: list[np.ndarray] = field(default_factory=list)
    last_seen: int = 0


def enrol_tracks(
    client: Client, gallery: str, camera: str, fps: float, stream: Iterable[Tracked]
) -> dict[int, str]:
    """Return each tracker id's tracklet id. Only a few seconds of crops are held."""
    run = secrets.token_hex(4)  # a tracker counts from 1 again each time that it starts
    enrolled: dict[int, str] = {}
    for number, crops in pieces(stream, fps):
        if number in enrolled:
            client.extend_tracklet(gallery, enrolled[number], crops, colour_order="BGR", fps=fps)
        else:
            enrolled[number] = client.enrol_tracklet(
                gallery, crops, colour_order="BGR", fps=fps, camera=camera, id=f"{run}-{number}"
            ).id
    return enrolled


def pieces(stream: Iterable[Tracked], fps: float) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Give a tracker id and its latest crops, when they are enough or the track is lost."""
    tracks: dict[int, Track] = {}
    for index, (frame, detections) in enumerate(stream):
        boxes = sv.clip_boxes(detections.xyxy, (frame.shape[1], frame.shape[0]))
        for position, box in enumerate(boxes):
            number = int(detections.tracker_id[position])  # -1 until the tracker is sure
            if number >= 0 and min(box[2:] - box[:2]) > SMALLEST_SIDE:
                track = tracks.setdefault(number, Track())
                track.crops.append(sv.crop_image(frame, box).copy())  # a view would hold the frame
                track.last_seen = index
        for number, track in list(tracks.items()):
            lost = index - track.last_seen > SECONDS_TO_LOSE * fps
            if lost or len(track.crops) >= SECONDS_A_CALL * fps:
                yield number, tracks.pop(number).crops
    yield from ((number, track.crops) for number, track in tracks.items())


def replayed(video: str, tracks: str) -> Iterator[Tracked]:
    rows = np.loadtxt(tracks, delimiter=",", ndmin=2)
    for number, frame in enumerate(sv.get_video_frames_generator(video), 1):
        now = rows[rows[:, 0] == number]
        yield frame, sv.Detections(sv.xywh_to_xyxy(now[:, 2:6]), tracker_id=now[:, 1].astype(int))


def main(video: str, tracks: str, gallery: str, camera: str) -> None:
    fps = sv.VideoInfo.from_video_path(video).fps
    with Client() as client:
        enrolled = enrol_tracks(client, gallery, camera, fps, replayed(video, tracks))
    for number, tracklet_id in sorted(enrolled.items()):
        print(f"Track {number} is the tracklet {tracklet_id}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
