"""The one way that crops change size, so that training and serving cannot differ."""

from collections.abc import Sequence

import cv2
import numpy as np

from resight.domain.arrays import Bytes, Crop


def resize(crop: Crop, height: int, width: int) -> Crop:
    if crop.shape[:2] == (height, width):
        return crop
    # Bilinear sampling skips pixels once a side shrinks by half or so, and then aliases.
    shrinks = crop.shape[0] >= 1.5 * height or crop.shape[1] >= 1.5 * width
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(crop, (width, height), interpolation=method))


def shrink(crop: Crop, height: int, width: int) -> Crop:
    """Bring each side that is longer than given down to it."""
    return resize(crop, min(height, crop.shape[0]), min(width, crop.shape[1]))


def stack(crops: Sequence[Crop], height: int, width: int) -> Bytes:
    """Return [crops, height, width, 3] uint8, RGB."""
    return np.stack([resize(crop, height, width) for crop in crops])
