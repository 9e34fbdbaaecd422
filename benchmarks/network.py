"""Crops a second through the default network, beside OSNet on the same device.

Run as `python -m benchmarks.network`. The runners take turns in every round, so that whatever
else the machine does slows them alike, and a ratio is the median of the rounds' ratios.
"""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import torch

from benchmarks import peers
from resight.bundles.bundle import Bundle
from resight.descriptors.chosen import ChosenFrames
from resight.descriptors.extractor import Extractor, join
from resight.descriptors.histograms import prepare
from resight.descriptors.network.weights import load_network
from resight.descriptors.runtimes import torch_runtime
from resight.domain.settings import Settings
from resight.media.figures import walk
from resight.worker.pipes import THREADS

ROUNDS = 8
BATCHES = {"cpu": (1, 8, 60), "cuda": (1, 8, 256, 1024)}
LEAST_CROPS = 8
"""Smaller batches are repeated until a turn has had this many."""
OURS = "Resight's network: trunk and heads"


def peer_networks(device: str) -> dict[str, peers.Peer]:
    if not peers.installed():
        print(peers.MISSING)
        return {}
    if device == "cuda":
        return {
            "OSNet in torch": peers.osnet_in_torch(device),
            "OSNet in torch, float16": peers.osnet_in_torch(device, torch.float16),
        }
    return {
        "OSNet in torch": peers.osnet_in_torch(),
        "OSNet in OpenVINO, latency hint": peers.osnet_in_openvino("LATENCY"),
        "OSNet in OpenVINO, throughput hint": peers.osnet_in_openvino("THROUGHPUT"),
    }


def race(runners: dict[str, Callable[[], object]], batch: int) -> None:
    """Every runner ends with its answer on the CPU, so none leaves work queued on a GPU."""
    calls = max(1, LEAST_CROPS // batch)
    rates: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(1 + ROUNDS):
        for name, run in runners.items():
            start = time.perf_counter()
            for _ in range(calls):
                run()
            rates[name].append(calls * batch / (time.perf_counter() - start))
    print(f"Batches of {batch}")
    for name, (_, *warm) in rates.items():
        line = f"  {name:<40}{np.median(warm):>8.0f} crops/s ({min(warm):.0f} to {max(warm):.0f})"
        if name.startswith("OSNet"):
            line += f"; ours is {np.median(np.divide(rates[OURS][1:], warm)):.2f}x"
        print(line, flush=True)


def main() -> None:
    # Threads are set as in the worker. OpenMP reads its settings only as it is loaded.
    if THREADS.keys() - os.environ.keys():
        os.execve(sys.executable, sys.orig_argv, THREADS | dict(os.environ))
    cv2.setNumThreads(1)
    bundle = Bundle.open()
    extractor = Extractor.load(bundle, Settings.from_environment())
    weights = bundle.manifest.descriptors[bundle.manifest.default_descriptor]
    device = extractor.network.mean.device.type
    processor = (
        torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} cores"
    )
    print(f"{extractor.runtime_name} on {processor}")
    # Each crop is a still, so that the heads run once for every crop.
    stills = [ChosenFrames(walk(900 + n, n % 3, frames=1), [[0]]) for n in range(64)]

    plain = load_network(bundle)
    reference = replace(extractor, network=plain, runtime=torch_runtime(plain))
    ours, theirs = (
        np.concatenate([join(blocks, weights) for blocks in one.blocks(stills[:32], weights)])
        for one in (extractor, reference)
    )
    cosines = (ours * theirs).sum(1)
    print(f"Cosine to the CPU's float32: mean {cosines.mean():.4f}, least {cosines.min():.4f}")

    networks = peer_networks(device)
    for batch in BATCHES[device]:
        some = [stills[n % len(stills)] for n in range(batch)]
        prepared = prepare(some, bundle.manifest.architecture, weights)
        frames = peers.peer_frames(batch)
        runners = {
            OURS: partial(extractor.finish, prepared, weights),
            "With resizing, LOMO and ELF16": partial(extractor.blocks, some, weights),
            **{name: partial(network, frames) for name, network in networks.items()},
        }
        race(runners, batch)


if __name__ == "__main__":
    main()
