"""Synthetic [128, 48, 3] pictures for comparing an extractor with its transcription."""

import numpy as np


def flat(colour):
    return np.full((128, 48, 3), colour, np.uint8)


def noise(seed, low=0, high=256):
    return np.random.default_rng(seed).integers(low, high, (128, 48, 3), np.uint8)


def patches(seed):
    """Overlapping blocks of colour, with shading and grain, as clothes have."""
    rng = np.random.default_rng(seed)
    picture = np.full((128, 48, 3), rng.uniform(0, 255, 3))
    for top, left in rng.integers(0, (120, 40), (12, 2)):
        height, width = rng.integers(4, (60, 30))
        picture[top : top + height, left : left + width] = rng.uniform(0, 255, 3)
    picture *= np.linspace(1, 0.6, 128)[:, None, None]
    return np.clip(picture + rng.normal(0, 4, picture.shape), 0, 255).astype(np.uint8)


PICTURES = {
    "black": flat(0),
    "white": flat(255),
    "orange": flat((220, 120, 30)),
    "noise": noise(0),
    "dark noise": noise(1, high=24),
    "patches": patches(2),
    "other patches": patches(3),
}
