"""Choosing, by measurement, the fastest way to run a trunk that leaves its descriptors alone."""

import hashlib
import logging
import platform
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from resight.descriptors import int8
from resight.descriptors.network.hardware import batch_frames, half_precision
from resight.descriptors.network.model import Network
from resight.descriptors.runtimes import Runtime, torch_runtime
from resight.descriptors.vnni import runtime as vnni
from resight.domain.arrays import Bytes
from resight.domain.errors import InvalidInputError
from resight.domain.settings import RuntimeName
from resight.media.figures import walk
from resight.media.resize import stack

log = logging.getLogger(__name__)

AGREEMENT = 0.99
"""The least mean cosine between a runtime's descriptors and those of float32."""


def choose_runtime(
    network: Network, weights: str, wanted: RuntimeName, cache: Path
) -> tuple[str, Runtime]:
    """`weights` identifies the trunk. The choice is kept, so that it holds across restarts."""
    if network.architecture.trunk == "onnx":
        return "its own ONNX graph", torch_runtime(network)
    device = network.mean.device
    processor = torch.cuda.get_device_name() if device.type == "cuda" else platform.machine()
    half = half_precision(device, training=False)
    capability = torch.backends.cpu.get_cpu_capability(), vnni.suits(network)
    machine = (processor, capability, half, torch.__version__)
    stem = hashlib.sha256(repr((weights, machine, int8.VERSION)).encode()).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)

    candidates: dict[str, Callable[[], Runtime]] = {"torch": partial(torch_runtime, network)}
    if half:
        candidates["torch-half"] = partial(torch_runtime, network, half)
    if device.type == "cpu":
        candidates["onnx-int8"] = partial(int8.int8_runtime, network, cache / f"{stem}.onnx")
        if vnni.suits(network):
            candidates["vnni-int8"] = partial(vnni.vnni_runtime, network)

    record = cache / f"{stem}.choice"
    name: str = record.read_text() if wanted == "auto" and record.exists() else wanted
    if name in candidates:
        return name, candidates[name]()
    if wanted != "auto":
        detail = f"RESIGHT_RUNTIME: this machine runs {', '.join(candidates)}, but not {wanted}"
        raise InvalidInputError("bad_setting", detail)
    name, runtime = _race(network, candidates)
    record.write_text(name)
    return name, runtime


def _race(network: Network, candidates: dict[str, Callable[[], Runtime]]) -> tuple[str, Runtime]:
    figures = [walk(person, camera=person % 3, frames=1)[0] for person in range(16)]
    # On a few frames a GPU's time goes on launching kernels, which says nothing of precision.
    figures *= batch_frames(network.mean.device) // 2 // len(figures)
    frames = stack(figures, network.architecture.height, network.architecture.width)
    reference = _descriptors(network, torch_runtime(network), frames)
    finishers = []
    for name, build in candidates.items():
        try:
            found = _descriptors(network, runtime := build(), frames)
        except Exception as error:  # not every timm trunk can be exported
            log.warning("%s cannot run this model: %s", name, error)
            continue
        agreement = float(torch.cosine_similarity(found, reference).mean())
        seconds = min(
            timeit.repeat(partial(_descriptors, network, runtime, frames), number=1, repeat=3)
        )
        log.info("%s: %.0f frames a second, agreement %.4f", name, len(frames) / seconds, agreement)
        if agreement >= AGREEMENT:
            finishers.append((seconds, name, runtime))
    return min(finishers, key=lambda finisher: finisher[0])[1:]


@torch.inference_mode()
def _descriptors(network: Network, runtime: Runtime, frames: Bytes) -> torch.Tensor:
    return network.describe(runtime(frames))[network.head.descriptor_layer].cpu()
