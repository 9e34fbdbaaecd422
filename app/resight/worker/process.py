"""The worker's entry point. It speaks to its parent in pickles over standard input and output."""

import logging
import os
import pickle
import signal
import sys
import threading
from pathlib import Path
from typing import BinaryIO

import cv2
import torch

from resight.domain.errors import ResightError
from resight.domain.settings import Settings
from resight.worker.models import Models
from resight.worker.pipeline import Pipeline


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent finishes its requests first
    logging.basicConfig(format="%(levelname)s:     worker: %(message)s", level=logging.ERROR)
    logging.getLogger("resight").setLevel(logging.INFO)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    lock = threading.Lock()

    def send(message: object) -> None:
        with lock:
            pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()

    settings: Settings
    default: Path
    settings, default = pickle.load(sys.stdin.buffer)
    cv2.setNumThreads(1)  # crops are too small to share out, and decoders already run side by side
    models = Models(settings)
    try:
        extractor = models[default].extractor
    except (ResightError, OSError) as error:
        send(error)
        return
    threads = max(2, min(8, torch.get_num_threads()))
    pipeline = Pipeline(models, lambda *reply: send(reply), threads)
    send(f"{extractor.runtime_name} on {extractor.network.mean.device}")
    threading.Thread(target=_listen, args=(sys.stdin.buffer, pipeline), daemon=True).start()
    try:
        while True:
            pipeline.describe_next_batch()
    except Exception:
        logging.exception("the worker cannot go on")
        os._exit(1)  # without waiting for its decoders


def _listen(tasks: BinaryIO, pipeline: Pipeline) -> None:
    try:
        while True:
            pipeline.accept(*pickle.load(tasks))
    finally:  # the parent has gone, however it went
        os._exit(0)


if __name__ == "__main__":
    main()
