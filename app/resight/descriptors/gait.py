"""The flow energy profile (FEP) of a stretch of frames, and the walking rhythm in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from resight.domain.arrays import Bytes, Crop, Doubles
from resight.media.threads import in_shares

SIDE = 32
"""The lower half of every crop is brought to this many pixels a side."""
FLOW_FPS = 25
"""Faster footage is thinned to about this rate, where legs move enough to be measured."""
SLOWEST_FPS = 10
"""Below this a leg jumps further between frames than the flow can follow."""
SHORTEST_SECONDS = 1.2

STEP_SECONDS = (0.32, 0.9)
"""Human cadence. Over the whole spectrum, drift or an occlusion usually wins."""
TREND_SECONDS = 0.35
BAND_HZ = 0.3
"""The width (sigma) of the band kept about the cadence, and so how far the cadence may drift."""
STILL_PIXELS = 0.05
"""Flow energy below this is sensor and coding noise."""
LEAST_SWING = 0.04
"""Any fainter rhythm may be no more than a codec's key frames."""
CLARITY = 2.6
"""How far beyond chance a cadence must stand. About 1 in 100 profiles of white noise passes."""

Doubt = Literal["sparse", "short", "motionless", "irregular"]
Wave = NDArray[np.complex128]


@dataclass(frozen=True)
class Gait:
    """Each array is [flow fields], and empty where no flow was worth computing."""

    times: Doubles
    """In frames of the tracklet. Flow belongs halfway between its two frames."""
    energy: Doubles
    regularised: Doubles
    """The trend and the strongest human cadence, however weak, in the units of `energy`."""
    phase: Doubles
    """Steps taken. It never falls, and is whole at each maximum, where the legs cross."""
    swing: Doubles
    """The local strength of the rhythm: 0.1 moves the energy by about a tenth each way."""
    step_frames: float | None = None
    doubt: Doubt | None = None
    """Why there is no `step_frames`."""


def flow_stride(fps: float) -> int:
    return max(1, round(fps / FLOW_FPS))


def measure_gait(frames: Sequence[Crop], fps: float, stretch: range) -> Gait:
    """Look for a cadence in the consecutive frames that `stretch` numbers."""
    stride = flow_stride(fps)
    sampled = stretch[::stride]
    if fps < SLOWEST_FPS or len(stretch) < SHORTEST_SECONDS * fps:
        empty = np.empty(0)
        doubt: Doubt = "sparse" if fps < SLOWEST_FPS else "short"
        return Gait(empty, empty, empty, empty, empty, doubt=doubt)
    times = np.array(sampled[:-1], np.float64) + stride / 2
    return regularise(times, flow_energy([frames[frame] for frame in sampled]), fps)


def flow_energy(frames: Sequence[Crop]) -> Doubles:
    """Return [frames - 1]: the mean flow magnitude over the lower half, in pixels of `SIDE`."""
    pairs = list(pairwise(map(_legs, frames)))
    return np.concatenate(in_shares(_energies, pairs, least=16))


def _energies(pairs: Sequence[tuple[Bytes, Bytes]]) -> Doubles:
    # One a call, as it holds buffers that threads cannot share.
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    flows = np.stack([search.calc(*pair, None) for pair in pairs])  # type: ignore[call-overload]
    vectors = flows.view(np.complex64)[..., 0]
    # The paper sums the flow as it is, which is mostly the tracker's box shaking. That moves
    # a whole row alike, while legs move against each other, so each row loses its mean.
    moving = np.abs(vectors - vectors.mean(2, keepdims=True))
    return np.asarray(moving.mean((1, 2)), np.float64)


def regularise(times: Doubles, energy: Doubles, fps: float) -> Gait:
    """Find the cadence in a profile taken at evenly spaced `times`."""
    spacing = float(times[1] - times[0])
    rate = fps / spacing
    # In logarithms a passer-by's burst of flow does not drown the steps on either side.
    level = np.log(energy + STILL_PIXELS)
    trend = _smooth(level, TREND_SECONDS * rate)
    wave, clear = _cadence(level - trend, rate)
    swing = np.abs(wave)
    phase = np.maximum.accumulate(np.unwrap(np.angle(wave))) / (2 * np.pi)
    curves = (times, energy, np.exp(trend + wave.real) - STILL_PIXELS, phase, swing)
    if swing.mean() < LEAST_SWING and np.median(energy) < 2 * STILL_PIXELS:
        return Gait(*curves, doubt="motionless")
    if not clear or swing.mean() < LEAST_SWING or phase[-1] - phase[0] < 2:
        return Gait(*curves, doubt="irregular")
    # The mean turn from one value to the next, in which strong steps count for more.
    turn = float(np.angle(np.vdot(wave[:-1], wave[1:])))
    return Gait(*curves, step_frames=2 * np.pi * spacing / turn)


def _legs(crop: Crop) -> Bytes:
    grey = cv2.cvtColor(crop[len(crop) // 2 :], cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _smooth(values: Doubles, sigma: float) -> Doubles:
    """A Gaussian mean that assumes nothing about what lies past the ends."""
    reach = int(3 * sigma) + 1
    kernel = _bell(np.arange(-reach, reach + 1) / sigma)
    weighted = np.convolve(values, kernel) / np.convolve(np.ones(len(values)), kernel)
    return np.asarray(weighted[reach:-reach], np.float64)


def _cadence(signal: Doubles, rate: float) -> tuple[Wave, bool]:
    """Return the analytic signal of the strongest human cadence, and whether it is beyond chance.

    The paper keeps the dominant frequency. A band about it follows a walker who changes pace.
    """
    padded = len(signal) + int(4 * rate)  # or the band's ringing would wrap round
    spectrum = np.fft.rfft(signal, padded)
    hertz = np.fft.rfftfreq(padded, 1 / rate)
    power = np.abs(spectrum) ** 2
    cadences = np.linspace(1 / STEP_SECONDS[1], 1 / STEP_SECONDS[0], 64)
    bands = _bell((hertz - cadences[:, None]) / BAND_HZ)
    held = bands @ power
    best = int(held.argmax())
    wave = np.fft.ifft(2 * spectrum * bands[best], padded)[: len(signal)]

    # Detrended white noise puts the share `chance` of its power in a band. After asin(sqrt(.)),
    # the scatter about that goes as 1 / sqrt(2 n), whatever the share.
    share = held[best] / max(power.sum(), 1e-12)
    detrended = (1 - _bell(2 * np.pi * TREND_SECONDS * hertz)) ** 2
    chance = bands[best] @ detrended / detrended.sum()
    excess = np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(chance))
    # A best band at the very end of the range is the flank of something outside it.
    clear = 0 < best < len(cadences) - 1 and excess * np.sqrt(2 * len(signal)) > CLARITY
    return wave, bool(clear)


def _bell(sigmas: Doubles) -> Doubles:
    return np.exp(-0.5 * sigmas**2)
