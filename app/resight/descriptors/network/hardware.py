"""Which device and precision this machine is fastest with."""

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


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
