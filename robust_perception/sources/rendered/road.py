"""The road: its course, its surface and its markings."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats
from .panels import HAZE, Canvas
from .sketch import clouds

_HALF_WIDTH, _PERIOD = 20.48, 24.0
_COLUMNS, _ROWS, _LEVELS = 2048, 512, 5


class Road:
    """Runs along z. A point's `offset` is its x less that of the middle of the ego lane."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.lane_width = rng.uniform(3.45, 3.8)
        self.markings = self.lane_width * np.array([-1.5, -0.5, 0.5, 1.5])
        """Offsets of the painted lines: a lane on each side of the ego lane."""
        self.kerb = self.markings[-1] + 2.6
        self._bends = rng.uniform((2, 55, 0), (7, 95, math.tau), (2, 3))
        surface = self._surface(rng)
        sizes = ((_COLUMNS >> level, max(2, _ROWS >> (2 * level))) for level in range(_LEVELS))
        self._surfaces = [cv2.resize(surface, size, interpolation=cv2.INTER_AREA) for size in sizes]

    def middle(self, z: ArrayLike) -> Floats:
        return np.asarray(sum(size * np.sin(np.divide(z, length) + phase) for size, length, phase in self._bends))

    def place(self, offset: float, z: float) -> Floats:
        return np.array([float(self.middle(z)) + offset, 0, z])

    def bearing(self, z: float) -> float:
        """The turn about the vertical that takes +z to the road's direction."""
        return math.atan(float(self.middle(z + 0.5) - self.middle(z - 0.5)))

    def paint(self, canvas: Canvas) -> None:
        """Fill the picture below the horizon."""
        lens, (x0, y0, z0) = canvas.lens, canvas.position
        rows = np.arange(math.floor(lens.cy) + 1, lens.height)
        depth = (-y0 * lens.focal / (rows - lens.cy)).astype(np.float32)[:, None]
        ray = ((np.arange(lens.width) - lens.cx) / lens.focal).astype(np.float32)
        cos, sin = math.cos(canvas.yaw), math.sin(canvas.yaw)
        z = float(z0) + depth * (cos - sin * ray)
        offset = float(x0) + depth * (sin + cos * ray) - self.middle(z).astype(np.float32)
        # Far from the road, the verge repeats.
        offset = np.where(abs(offset) < 20, offset, 20 - abs(abs(offset) % 8 - 4))
        levels = np.log2(depth[:, 0] * 200 / lens.focal).clip(0, _LEVELS - 1).astype(int) * 3 // 4
        for level in np.unique(levels):
            band, surface = levels == level, self._surfaces[level]
            across = (offset[band] + _HALF_WIDTH) * (surface.shape[1] / (2 * _HALF_WIDTH)) - 0.5
            along = z[band] % _PERIOD * (surface.shape[0] / _PERIOD) - 0.5
            canvas.image[rows[band]] = cv2.remap(surface, across, along, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        far = depth[:, 0] > 25
        haze = (1 - np.exp((25 - depth[far]) / 420))[..., None]
        canvas.image[rows[far]] = canvas.image[rows[far]] * (1 - haze) + haze * np.array(HAZE, np.float32)

    def marking_columns(self, canvas: Canvas, rows: Floats) -> Floats:
        """(markings, rows): where each painted line crosses these rows of the picture."""
        lens, (x0, y0, z0) = canvas.lens, canvas.position
        depth, right = -y0 * lens.focal / (rows - lens.cy), np.zeros((len(self.markings), len(rows)))
        cos, sin = math.cos(canvas.yaw), math.sin(canvas.yaw)
        for _ in range(4):
            right = (self.middle(z0 + depth * cos - right * sin) + self.markings[:, None] - x0 - depth * sin) / cos
        return np.asarray(lens.cx + lens.focal * right / depth)

    def _surface(self, rng: np.random.Generator) -> np.typing.NDArray[np.uint8]:
        offset = (np.arange(_COLUMNS) + 0.5) * (2 * _HALF_WIDTH / _COLUMNS) - _HALF_WIDTH
        z = np.arange(_ROWS)[:, None] * (_PERIOD / _ROWS)
        tracks = 1 + 0.05 * np.cos(2 * math.tau * offset / self.lane_width)
        across = (rng.uniform(88, 128) * tracks)[:, None] * (1.03, 1, 0.99)
        across[abs(offset) > self.kerb] = 190
        across[abs(offset) > self.kerb + 0.2] = (146, 152, 158)
        across[abs(offset) > self.kerb + 2.4] = np.array([62, 126, 94]) * rng.uniform(0.85, 1.15, 3)
        surface = np.tile(across.astype(np.float32), (_ROWS, 1, 1))
        surface[(z % 1.5 < 0.06) & (abs(abs(offset) - self.kerb - 1.3) < 1.1)] *= 0.75
        for index, marking in enumerate(self.markings):
            painted = np.full_like(z, True, bool) if index in (0, 3) else z % 8 < 3.2
            surface[painted & (abs(offset - marking) < 0.07)] = 228
        grain = np.where(abs(offset) > self.kerb + 2.4, 0.14, 0.055).astype(np.float32)
        surface *= (1 + grain * clouds(rng, _COLUMNS, _ROWS, (30, 150, 600, 1500)))[..., None]
        return np.asarray(surface.clip(0, 255), np.uint8)
