"""Changes that another camera might make to a crop: framing, exposure, colour and sharpness."""

import cv2
import numpy as np

from resight.domain.arrays import Crop
from resight.media.resize import resize


def reframe(crop: Crop, rng: np.random.Generator, strength: float) -> Crop:
    height, width = crop.shape[:2]
    zoom = np.exp(strength * rng.uniform(-0.06, 0.08))
    across = zoom * np.exp(rng.uniform(-0.12 * strength**2, 0.12)) * rng.choice([-1, 1])
    left = (width - 1) * ((1 - across) / 2 + rng.uniform(-0.08, 0.08))
    top = (height - 1) * ((1 - zoom) / 2 + rng.uniform(-0.04, 0.04))
    matrix = np.array([[across, 0, left], [0, zoom, top]])
    moved = cv2.warpAffine(
        crop, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return np.asarray(moved)


def relight(crop: Crop, rng: np.random.Generator, strength: float) -> Crop:
    def factor(spread: float) -> float:
        return float(np.exp(strength * rng.uniform(-spread, spread)))

    gains = factor(0.35) * np.exp(strength * rng.uniform(-0.08, 0.08, 3))
    levels = (np.arange(256)[:, None] / 255) ** factor(0.25) * gains
    pivot = levels[int(crop.mean())]
    levels = pivot + (levels - pivot) * factor(0.3)
    lit = cv2.LUT(crop, (255 * levels).clip(0, 255).astype(np.uint8)[None])
    saturation = factor(0.35)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    return np.asarray(cv2.transform(lit, mix))


def refocus(crop: Crop, rng: np.random.Generator) -> Crop:
    """Blur as distance does, or sharpen and add grain as a nearer camera would."""
    height, width = crop.shape[:2]
    if rng.random() < 0.5:
        scale = rng.uniform(0.35, 0.8)
        return resize(resize(crop, round(scale * height), round(scale * width)), height, width)
    pixels = crop.astype(np.float32)
    pixels += rng.uniform(0.3, 1.2) * (pixels - cv2.GaussianBlur(pixels, (0, 0), 1.2))
    pixels += rng.uniform(0, 5) * rng.standard_normal((height, width, 1), np.float32)
    return pixels.clip(0, 255).astype(np.uint8)


def shade(crop: Crop, rng: np.random.Generator) -> Crop:
    """Light some parts more than others, as sun and shadow do."""
    height, width = crop.shape[:2]
    gains = cv2.resize(
        np.exp(rng.normal(0, 0.22, (4, 3))), (width, height), None, 0, 0, cv2.INTER_CUBIC
    )
    return np.asarray((crop * gains[..., None]).clip(0, 255), np.uint8)


def augment(crop: Crop, rng: np.random.Generator, strength: float = 1.0) -> Crop:
    """At a `strength` of 1 the cameras are of one site. Above it they differ more, and shade."""
    crop = reframe(crop, rng, strength)
    if rng.random() < 0.7:
        crop = relight(crop, rng, strength)
    if rng.random() < 0.6 * (strength - 1):
        crop = shade(crop, rng)
    return refocus(crop, rng) if rng.random() < 0.3 * strength else crop
