"""Which device, precision and batch this machine is fastest with, and the way to the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def batch_frames(device: torch.device) -> int:
    """Frames a pass. A CPU gains nothing from more, and loses its cache."""
    return 256 if device.type == "cuda" else 32


def staged(rows: Sequence[NDArray[Any]], device: torch.device) -> NDArray[Any]:
    """Stack rows, for a GPU straight into pinned memory: pinning afterwards would copy again.

    Keep the result alive until the device has answered, or its memory may be handed out anew.
    """
    shape, dtype = (len(rows), *rows[0].shape), getattr(torch, rows[0].dtype.name)
    memory = torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")
    return np.stack(rows, out=memory.numpy())


def on_device(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Queue the copy behind the device's other work, without waiting for that."""
    return torch.from_numpy(array).to(device, non_blocking=True)


def half_precision(device: torch.device, *, training: bool) -> torch.dtype | None:
    """The 16-bit type that the hardware has natively. An emulated one is slower than float32."""
    if device.type == "cuda":
        if not training:
            return torch.float16
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else None
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def autocast(device: torch.device, *, training: bool) -> torch.autocast:
    dtype = half_precision(device, training=training)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)
