"""Drawing textures, in coordinates from 0 to 1."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats
from .panels import Texture


def clouds(rng: np.random.Generator, width: int, height: int, cells: Sequence[int]) -> Floats:
    """Smooth noise of about unit variance, with `cells` bumps across the width at each scale."""
    layers = (rng.standard_normal((max(2, n * height // width), n), np.float32) for n in cells)
    smooth = [cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers]
    return np.asarray(np.sum(smooth, axis=0) / len(cells) ** 0.5, np.float32)


class Sketch:
    def __init__(self, width: int, height: int, colour: ArrayLike | None = None) -> None:
        """Filled with `colour`, or transparent."""
        self.pixels = np.zeros((height, width, 4), np.uint8)
        self._size = np.array([width, height])
        if colour is not None:
            self.pixels[:] = _opaque(colour)

    def polygon(self, points: ArrayLike, colour: ArrayLike) -> None:
        cv2.fillPoly(self.pixels, [np.rint(np.asarray(points) * self._size).astype(np.int32)], _opaque(colour))

    def rectangle(self, left: float, top: float, right: float, bottom: float, colour: ArrayLike) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def ellipse(self, x: float, y: float, across: float, down: float, colour: ArrayLike) -> None:
        angles = np.linspace(0, 2 * np.pi, 32)
        self.polygon(np.column_stack([x + across * np.cos(angles), y + down * np.sin(angles)]), colour)

    def finish(self, rng: np.random.Generator, grain: float, top: float = 1.0, bottom: float = 1.0) -> Texture:
        """Shade from top to bottom and mottle, so that stereo has something to match."""
        height, width = self.pixels.shape[:2]
        mottle = 1 + grain * clouds(rng, width, height, (5, 14, 40))
        shade = np.linspace(top, bottom, height, dtype=np.float32)[:, None] * mottle
        self.pixels[..., :3] = (self.pixels[..., :3] * shade[..., None]).clip(0, 255)
        return Texture(self.pixels)


def _opaque(colour: ArrayLike) -> list[int]:
    return [*np.broadcast_to(colour, 3).clip(0, 255).astype(int).tolist(), 255]
