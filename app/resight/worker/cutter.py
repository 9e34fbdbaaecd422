"""The entry point of a child process that cuts one piece of footage into tracks, and exits.

Footage takes minutes. In a process of its own it holds up no probe, and a crash costs it alone.
"""

import faulthandler
import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import BinaryIO, cast

import cv2

from resight.descriptors.footage import Skipped, cut_tracks
from resight.domain.errors import ResightError
from resight.domain.selection import PROFILES
from resight.domain.uploads import Upload
from resight.media.images import encode_jpeg
from resight.media.tracks import read_tracks
from resight.store.blobs import Blobs, open_blobs
from resight.worker import pipes
from resight.worker.messages import Cutting, CutTrack, Piece

STALL_SECONDS = 300
NEWS_SECONDS = 0.5


def main() -> None:
    settings, replies = pipes.become_child()
    cutting: Cutting = pipes.receive(sys.stdin.buffer)
    if os.name == "posix":
        os.nice(10)
    cv2.setNumThreads(1)

    def send(message: object) -> None:
        faulthandler.cancel_dump_traceback_later()  # waiting for the parent is no stall
        try:
            pickle.dump(message, replies)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)
        faulthandler.dump_traceback_later(STALL_SECONDS, exit=True)

    try:
        send(Piece(0))
        _cut(open_blobs(settings), cutting, send)
    except ResightError as error:
        send(error)


def _cut(blobs: Blobs, cutting: Cutting, send: Callable[[Piece], None]) -> None:
    done, told = 0.0, time.monotonic()

    def report(share: float) -> None:
        nonlocal done, told
        done = share
        if time.monotonic() - told > NEWS_SECONDS:
            send(Piece(done))
            told = time.monotonic()

    with blobs.open(f"{cutting.folder}/tracks") as file:
        tracks = read_tracks(Upload(cutting.tracks_name, file.read()))
    with cast(BinaryIO, blobs.open(f"{cutting.folder}/footage")) as source:
        sampling = PROFILES[cutting.profile]
        for one in cut_tracks(source, cutting.footage_name, tracks, cutting.fps, sampling, report):
            if isinstance(one, Skipped):
                send(Piece(done, skipped={one.track: one.reason}))
                continue
            jpegs = list(map(encode_jpeg, one.crops))
            span = (one.first_frame, one.last_frame, one.starts, one.ends)
            send(Piece(done, [CutTrack(one.track, jpegs, one.selection, one.frames, *span)]))


if __name__ == "__main__":
    main()
