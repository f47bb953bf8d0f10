"""From pixels to metres, on a flat road."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CalibrationError
from .result import Bounded, at_row
from .strip import ROW, ROWS

NOMINAL_HEIGHT = 1.65
"""KITTI's, in metres. It places a played camera in RViz, and no result depends on it."""
_MIN_WIDTH_M, _MAX_WIDTH_M, _MAX_TAPER = 2.3, 5.0, 1.2
"""Outside these, the camera's height or pitch is wrong."""


class Mount(NamedTuple):
    """What a `LaneCamera` needs beyond a calibration."""

    height: float
    pitch: float | None = None


@dataclass(frozen=True)
class LaneCamera:
    """A rectified camera that looks along the vehicle, without roll, `height` metres above the road."""

    fx: float
    fy: float
    cx: float
    cy: float
    height: float
    pitch: float | None = None
    """Radians below level. If not given, it is taken in each frame from where the markings converge."""
    size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if not (0 < self.fx < math.inf and 0 < self.fy < math.inf and math.isfinite(self.cx + self.cy)):
            raise CalibrationError(f"the camera has fx {self.fx:g} and fy {self.fy:g}. Is it calibrated?")
        if not 0 < self.height <= 10:
            raise CalibrationError(f"the camera's height is {self.height:g}; give metres, above 0 and up to 10")
        if self.pitch is not None and not abs(self.pitch) < 1:
            raise CalibrationError(f"the camera's pitch is {self.pitch:g}; give radians, between -1 and 1")

    @classmethod
    def from_projection(
        cls, matrix: ArrayLike, height: float, pitch: float | None = None, size: tuple[int, int] | None = None
    ) -> "LaneCamera":
        """From a 3x3 K or a 3x4 P."""
        (fx, _, cx), (_, fy, cy) = np.asarray(matrix, np.float64)[:2, :3].tolist()
        return cls(fx, fy, cx, cy, height, pitch, size)


def on_ground(
    pixels: dict[str, Bounded], rows: list[float], camera: LaneCamera
) -> tuple[dict[str, Bounded], list[tuple[float, float]]] | None:
    """The affordances in metres, and the path; None if this camera cannot be seeing a lane on a flat road.

    `rows` are `ROWS` in the frame's own pixels. Each quantity is monotonic in each pixel affordance
    and in the pitch, so its bounds are among the corners.
    """
    tilts = [math.atan((row - camera.cy) / camera.fy) for row in rows]
    pitch = _pitch(pixels, rows, camera)
    if pitch is None or not 0 < tilts[0] + pitch.lower <= tilts[-1] + pitch.upper < math.pi / 2:
        return None

    def metres_per_px(index: int, angle: float) -> float:
        return camera.height * math.cos(tilts[index]) / math.sin(tilts[index] + angle) / camera.fx

    def ahead(index: int) -> Bounded:
        return _corners(lambda angle: camera.height / math.tan(tilts[index] + angle), pitch)

    def leftward(index: int) -> Bounded:
        centre = pixels[at_row("center", ROWS[index])]
        return _corners(lambda x, angle: (camera.cx - x) * metres_per_px(index, angle), centre, pitch)

    far, near = (pixels[at_row("width", ROWS[i])].value * metres_per_px(i, pitch.value) for i in (0, -1))
    if not (_MIN_WIDTH_M <= min(far, near) <= max(far, near) <= min(_MAX_WIDTH_M, _MAX_TAPER * min(far, near))):
        return None

    middle = ROWS.index(ROW)
    metric = {
        "offset_m": leftward(middle),
        "width_m": _corners(lambda width, angle: width * metres_per_px(middle, angle), pixels["width_px"], pitch),
        "heading_rad": _corners(
            lambda y1, y0, x1, x0: math.atan2(y1 - y0, max(x1 - x0, 0)), leftward(0), leftward(-1), ahead(0), ahead(-1)
        ),
    }
    return metric, [(ahead(index).value, leftward(index).value) for index in reversed(range(len(ROWS)))]


def _pitch(pixels: dict[str, Bounded], rows: list[float], camera: LaneCamera) -> Bounded | None:
    if camera.pitch is not None:
        return Bounded(camera.pitch, camera.pitch, camera.pitch)
    far, near = (pixels[at_row("width", ROWS[index])] for index in (0, -1))
    if not 0 < far.lower <= far.upper < near.lower:
        return None
    horizon = _corners(lambda a, b: rows[0] - a * (rows[-1] - rows[0]) / (b - a), far, near)
    return _corners(lambda row: math.atan((camera.cy - row) / camera.fy), horizon)


def _corners(function: Callable[..., float], *arguments: Bounded) -> Bounded:
    ends = [function(*corner) for corner in product(*((item.lower, item.upper) for item in arguments))]
    return Bounded(function(*(item.value for item in arguments)), min(ends) - 1e-9, max(ends) + 1e-9)
