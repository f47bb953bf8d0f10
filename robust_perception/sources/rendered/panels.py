"""Flat, textured rectangles in 3D, and a pinhole camera that paints them."""

import math
from dataclasses import dataclass, field
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Image
from ...stereo.boxes import rotation

_NEAR = 0.5
HAZE = (226, 216, 205)


class Texture:
    """A BGRA picture. Smaller copies are made on demand, so that far panels do not shimmer."""

    def __init__(self, bgra: NDArray[np.uint8]) -> None:
        premultiplied = cv2.cvtColor(bgra, cv2.COLOR_RGBA2mRGBA)
        self._copies = {(0, 0): premultiplied}
        self.height, self.width = bgra.shape[:2]

    def near_size(self, width: float, height: float) -> NDArray[np.uint8]:
        halvings = tuple(
            max(0, round(math.log2(have / max(want, 4.0))))
            for have, want in ((self.width, width), (self.height, height))
        )
        key = halvings[0], halvings[1]
        if key not in self._copies:
            size = self.width >> key[0], self.height >> key[1]
            self._copies[key] = cv2.resize(self._copies[0, 0], size, interpolation=cv2.INTER_AREA)
        return cast(NDArray[np.uint8], self._copies[key])


@dataclass(frozen=True)
class Panel:
    """Seen from its front, `corner` is the top left, `across` points right and `down` down."""

    texture: Texture
    corner: Floats
    across: Floats
    down: Floats
    light: float = 1.0

    def placed(self, position: Floats, yaw: float) -> "Panel":
        """Turned about the vertical by KITTI's `rotation_y`, then moved."""
        turn = rotation(yaw)
        return Panel(self.texture, turn @ self.corner + position, turn @ self.across, turn @ self.down, self.light)


@dataclass(frozen=True)
class Lens:
    width: int
    height: int
    focal: float
    cx: float
    cy: float

    @property
    def matrix(self) -> Floats:
        return np.array([[self.focal, 0, self.cx], [0, self.focal, self.cy], [0, 0, 1]])


@dataclass
class Canvas:
    """A level camera's picture, painted far to near. The world's y points down; the ground is y = 0."""

    lens: Lens
    position: Floats
    yaw: float
    image: Image = field(init=False)
    owner: NDArray[np.int16] = field(init=False)
    """For each pixel, the mark of the panel painted there last."""

    def __post_init__(self) -> None:
        self.image = np.empty((self.lens.height, self.lens.width, 3), np.uint8)
        self.owner = np.zeros(self.image.shape[:2], np.int16)
        self._projection = self.lens.matrix @ rotation(self.yaw).T

    def to_camera(self, point: Floats) -> Floats:
        return (point - self.position) @ rotation(self.yaw)

    def paint(self, panel: Panel, mark: int = 0) -> None:
        # Its columns take (across, down, 1) on the panel to homogeneous pixels.
        plane = self._projection @ np.column_stack([panel.across, panel.down, panel.corner - self.position])
        outline = _in_front(np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) @ plane.T)
        if not len(outline) or np.linalg.det(plane) < 1e-3:  # behind the camera, or facing away
            return
        pixels = outline[:, :2] / outline[:, 2:]
        x0, y0 = np.maximum(np.floor(pixels.min(axis=0)) - 2, 0).astype(int)
        x1, y1 = np.minimum(np.ceil(pixels.max(axis=0)) + 3, (self.lens.width, self.lens.height)).astype(int)
        if x1 <= x0 or y1 <= y0:
            return
        middle = plane @ (0.5, 0.5, 1)
        depth = max(float(middle[2]), 2.0)
        slopes = (plane[:2, :2] - np.outer(middle[:2] / depth, plane[2, :2])) / depth
        texture = panel.texture.near_size(*np.linalg.norm(slopes, axis=0))
        rows, columns = texture.shape[:2]
        from_texels = np.array([[1 / columns, 0, 0.5 / columns], [0, 1 / rows, 0.5 / rows], [0, 0, 1]])
        warp = np.array([[1, 0, -x0], [0, 1, -y0], [0, 0, 1]]) @ plane @ from_texels

        haze = 1 - math.exp(-depth / 420)
        tone = np.diag([panel.light * (1 - haze)] * 3 + [1])
        tone[:3, 3] = haze * np.array(HAZE) / 255
        patch = cv2.warpPerspective(cv2.transform(texture, tone), warp, (x1 - x0, y1 - y0))
        alpha, target = cv2.extractChannel(patch, 3), self.image[y0:y1, x0:x1]
        behind = cv2.multiply(target, cv2.cvtColor(cv2.bitwise_not(alpha), cv2.COLOR_GRAY2BGR), scale=1 / 255)
        target[:] = cv2.add(behind, cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR))
        np.copyto(self.owner[y0:y1, x0:x1], mark, where=alpha > 127)


def _in_front(outline: Floats) -> Floats:
    """Cut a polygon of homogeneous pixels at the near plane."""
    if outline[:, 2].min() >= _NEAR:
        return outline
    kept = []
    for a, b in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        if a[2] >= _NEAR:
            kept.append(a)
        if (a[2] >= _NEAR) != (b[2] >= _NEAR):
            kept.append(a + (b - a) * (_NEAR - a[2]) / (b[2] - a[2]))
    return np.array(kept)
