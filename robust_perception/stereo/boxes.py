"""The one 3D box type."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .rig import StereoRig

Vector = tuple[float, float, float]
Box2D = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

_CORNERS = 0.5 * np.array([(x, y, z) for y in (1, -1) for x, z in ((1, 1), (1, -1), (-1, -1), (-1, 1))])
EDGES = [(i + k, (i + 1) % 4 + k) for k in (0, 4) for i in range(4)] + [(i, i + 4) for i in range(4)]
"""Pairs of indices into `Box3D.corners`."""


@dataclass(frozen=True)
class Box3D:
    """An upright box in a camera's optical frame (x right, y down, z forward), in metres."""

    center: Vector
    """The middle of the box, not of its base."""
    size: Vector
    """Length, width, height."""
    yaw: float
    """KITTI's `rotation_y`: 0 heads along +x, and -pi/2 away from the camera."""

    @property
    def alpha(self) -> float:
        """KITTI's observation angle: the yaw relative to the line of sight."""
        return wrap_angle(self.yaw - math.atan2(self.center[0], self.center[2]))

    @property
    def corners(self) -> Floats:
        """(8, 3): the base, then the top; each runs front left, front right, rear right, rear left."""
        length, width, height = self.size
        corners: Floats = (_CORNERS * (length, height, width)) @ rotation(self.yaw).T + self.center
        return corners

    def pixels(self, rig: StereoRig) -> Floats:
        """(8, 2): the corners in the left image. Those behind the camera are brought just in front."""
        return rig.project(np.maximum(self.corners, (-np.inf, -np.inf, 0.1)))

    def outline(self, rig: StereoRig, size: tuple[int, int] | None = None) -> Box2D:
        """The 2D box around the corners, cut to an image of this width and height if given."""
        pixels = self.pixels(rig) if size is None else self.pixels(rig).clip(0, np.subtract(size, 1))
        (left, top), (right, bottom) = pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist()
        return left, top, right, bottom


def rotation(yaw: float) -> Floats:
    """About the vertical, by KITTI's `rotation_y`."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def wrap_angle(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


def as_vector(values: Floats) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
