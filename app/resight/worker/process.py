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
from resight.worker.decoders import Decoders, decoder_count
from resight.worker.decoding import Decode, decode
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
        device, cores = extractor.network.mean.device, torch.get_num_threads()
        processes = decoder_count(settings, cores, gpu=device.type == "cuda")
        decoder: Decode = Decoders(settings, processes).decode if processes else decode
    except (ResightError, OSError) as error:
        send(error)
        return
    # Bulk work leaves one process to the probes.
    threads = (processes, max(1, processes - 1)) if processes else (max(2, min(8, cores)),) * 2
    pipeline = Pipeline(models, lambda *reply: send(reply), decoder, *threads)
    decoding = f", with {processes} decoding processes" if processes else ""
    send(f"{extractor.runtime_name} on {device}{decoding}")
    threading.Thread(
        target=pipes.listen, args=(lambda sent: pipeline.accept(*sent),), daemon=True
    ).start()
    try:
        while True:
            pipeline.describe_next_batch()
    except Exception:
        logging.exception("the worker cannot go on")
        os._exit(1)  # without waiting for its decoders


if __name__ == "__main__":
    main()
