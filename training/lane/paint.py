"""Made-up road surfaces, markings and light on a fine strip, for what few real frames lack."""

import cv2
import numpy as np

from ...arrays import Floats
from .warp import X, Y

_LANE_METRES = 3.66


def surface(position: Floats, rng: np.random.Generator) -> Floats:
    """Bare asphalt or concrete: streaks along the lane, blotches, grain, and perhaps a shoulder."""
    streaks = np.convolve(rng.normal(0, 1, 400), np.hanning(rng.integers(5, 40)), "same").astype(np.float32)
    grey = 1 + rng.uniform(0, 0.07) * (streaks / streaks.std())[(100 * position + 150).astype(int).clip(0, 399)]
    grey += rng.uniform(0, 0.05) * _blotches(rng, 6, 10) + rng.uniform(0, 0.06) * _blotches(rng, 72, 328)
    for side in (-1, 1):
        if rng.random() < 0.4:
            grey[side * (position - 0.5) > 0.5 + abs(rng.normal(0, 0.12))] *= rng.uniform(0.45, 1.4)
        if rng.random() < 0.4:  # a seam beside the marking
            grey *= 1 - rng.uniform(0.1, 0.5) * _line(position - 0.5 - side * rng.normal(0.5, 0.05), 0.04)
    return np.dstack([rng.uniform(40, 150) * grey, np.full_like(grey, rng.normal(1, 2))]).astype(np.float32)


def add_marking(
    fine: Floats, offset: Floats, horizon: float, rng: np.random.Generator, *, dashed: bool = False
) -> None:
    """Paint a line where `offset`, in lanes, is zero."""
    metres, kind = 1630 / (Y - horizon) + rng.uniform(0, 15), rng.random()
    cover = _line(offset, rng.uniform(0.1, 0.2))
    if dashed or kind < 0.6:
        period = rng.uniform(7, 15)
        cover *= (metres % period < period * rng.uniform(0.22, 0.4))[:, None]
    elif kind < 0.67:
        cover = _line(abs(offset) - 0.03, 0.1)
    grey = min(255, float(fine[::8, ::8, 0].mean()) * rng.uniform(1.15, 1.7) + rng.uniform(15, 90))
    colour = (0.8 * grey, rng.uniform(0.1, 0.3) * grey) if kind > 0.8 and not dashed else (grey, 0)
    wear = (1 - rng.uniform(0, 0.3) * abs(_blotches(rng, 40, 100))).clip(0, 1)
    fine += (cover * wear)[..., None] * (np.array(colour, np.float32) - fine)


def relight(fine: Floats, rng: np.random.Generator) -> Floats:
    """Shadows, exposure, contrast, colour and noise."""
    if rng.random() < 0.2:  # trees, a lorry or a bridge
        shade = _blotches(rng, rng.integers(2, 14), rng.choice([1, 3, 8, 20])) - rng.uniform(0.2, 1.2)
        fine = fine * (1 - rng.uniform(0.3, 0.8) * (6 * shade).clip(0, 1))[..., None]
    level = float(fine[::8, ::8, 0].mean())
    gain, contrast = np.exp(rng.normal(0.03, 0.22)), np.exp(rng.normal(0.05, 0.18))
    colour = 0 if rng.random() < 0.1 else gain * rng.uniform(0.6, 1.5)
    matrix = np.array([[gain * contrast, 0, gain * level * (1 - contrast)], [colour * rng.normal(0, 0.015), colour, 0]])
    lit = cv2.transform(fine, matrix).astype(np.float32, copy=False)
    lit[..., 0] = (lit[..., 0] + rng.uniform(0, 4) * _blotches(rng, *X.shape)).clip(0, 255)
    return lit


def _line(offset: Floats, metres: float) -> Floats:
    """How much of each point a line this wide covers."""
    return np.asarray((0.5 + (metres / 2 / _LANE_METRES - abs(offset)) / 0.007).clip(0, 1), np.float32)


def _blotches(rng: np.random.Generator, rows: int | np.integer, columns: int | np.integer) -> Floats:
    return np.asarray(cv2.resize(rng.standard_normal((int(rows), int(columns)), np.float32), X.shape[::-1]), np.float32)
