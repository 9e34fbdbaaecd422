"""The entry point of the child process that runs the network."""

import logging
import os
import sys
import threading

import cv2
import torch

from resight.bundles.bundle import Bundle
from resight.domain.errors import ResightError
from resight.worker import pipes
from resight.worker.models import Models
from resight.worker.pipeline import Pipeline


def main() -> None:
    settings, replies = pipes.become_child()
    lock = threading.Lock()

    def send(message: object) -> None:
        with lock:
            pipes.send(replies, message)

    default: Bundle = pipes.receive(sys.stdin.buffer)
    cv2.setNumThreads(1)  # crops are too small to share out, and decoders already run side by side
    models = Models(settings)
    try:
        extractor = models.load(default).extractor
    except (ResightError, OSError) as error:
        send(error)
        return
    threads = max(2, min(8, torch.get_num_threads()))
    pipeline = Pipeline(models, lambda *reply: send(reply), threads)
    send(f"{extractor.runtime_name} on {extractor.network.mean.device}")
    threading.Thread(target=_listen, args=(pipeline,), daemon=True).start()
    try:
        while True:
            pipeline.describe_next_batch()
    except Exception:
        logging.exception("the worker cannot go on")
        os._exit(1)  # without waiting for its decoders


def _listen(pipeline: Pipeline) -> None:
    try:
        while True:
            pipeline.accept(*pipes.receive(sys.stdin.buffer))
    finally:  # the parent has gone, however it went
        os._exit(0)


if __name__ == "__main__":
    main()
