"""Bending a labelled frame's road to another lane's shape."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import Floats, Image
from ...lane.strip import BANDS, CELLS, HEIGHT, ROWS, tap_positions
from ...sources.tusimple_labels import EgoLane
from .network import COLOURS

Y, _columns = tap_positions(1)
X = _columns.astype(np.float32)
"""The frame position of each row, and each point, of a fine strip. `coarsened` averages it to a real one."""
_YELLOW_ZERO = 128


@dataclass(frozen=True)
class Road:
    """A frame as grey and yellowness, with its ego lane."""

    planes: Image
    lane: EgoLane

    @classmethod
    def of(cls, image: Image, lane: EgoLane) -> "Road":
        # With the interpolation in `sampled`, this averages about as much as a cell's two columns do.
        smooth = cv2.sepFilter2D(image, cv2.CV_32F, np.array([0.2, 0.6, 0.2]), np.array([1.0]))
        planes = smooth @ (np.array(COLOURS, np.float32) / 4) + np.array([0, _YELLOW_ZERO], np.float32)
        return cls(np.rint(planes).clip(0, 255).astype(np.uint8), lane)


def horizon(lane: EgoLane) -> float:
    far, near = np.ptp(lane.at([ROWS[0], ROWS[-1]]), axis=0)
    return float(np.clip(ROWS[0] - far * (ROWS[-1] - ROWS[0]) / max(near - far, 1), 150, 290))


def across(lane: EgoLane) -> Floats:
    """Each point of the fine strip, from 0 on the left marking to 1 on the right."""
    left, right = lane.at(Y).astype(np.float32)[..., None]
    return np.asarray((X - left) / np.maximum(right - left, 10))


def bent(road: Road, position: Floats, target_horizon: float, rng: np.random.Generator) -> Floats:
    """The road's values at these positions across its lane, mirrored or not, and from a little further on."""
    own = horizon(road.lane)
    rows = own + (Y - target_horizon) * (HEIGHT - own) / (HEIGHT - target_horizon) * min(1, rng.uniform(0.7, 1.15))
    left, right = road.lane.at(rows).astype(np.float32)[:: rng.choice([-1, 1]), :, None]
    return sampled(road.planes, left + position * (right - left), rows[:, None])


def sampled(planes: Image, x: Floats, y: Floats) -> Floats:
    x, y = (np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(x, y))
    values = cv2.remap(planes, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).astype(np.float32)
    values[..., 1] -= _YELLOW_ZERO
    return values


def coarsened(fine: Floats) -> Floats:
    """(2, BANDS, CELLS), in grey levels."""
    return np.asarray(cv2.resize(fine, (CELLS, BANDS), interpolation=cv2.INTER_AREA).transpose(2, 0, 1), np.float32)
