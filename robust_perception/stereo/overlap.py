"""Overlaps of N pairs of boxes at once.

A 2D box is a row of left, top, right, bottom. A 3D box is a row of x, y, z, length, width, height, yaw.
"""

import numpy as np

from ..arrays import Floats


def intersection_2d(a: Floats, b: Floats) -> Floats:
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.asarray(sides.clip(min=0).prod(axis=-1))


def area_2d(boxes: Floats) -> Floats:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1))


def iou_2d(a: Floats, b: Floats) -> Floats:
    """The arguments broadcast."""
    return _iou(intersection_2d(a, b), area_2d(a), area_2d(b))


def iou_ground_and_3d(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The IoU of the footprints, and of the volumes."""
    reach = (np.hypot(a[:, 3], a[:, 4]) + np.hypot(b[:, 3], b[:, 4])) / 2
    near = np.hypot(a[:, 0] - b[:, 0], a[:, 2] - b[:, 2]) < reach
    near &= (a[:, 3:5] > 0).all(axis=1) & (b[:, 3:5] > 0).all(axis=1)
    area = np.zeros(len(a))
    area[near] = _common_footprint(a[near], b[near])
    top = np.maximum(a[:, 1] - a[:, 5] / 2, b[:, 1] - b[:, 5] / 2)
    bottom = np.minimum(a[:, 1] + a[:, 5] / 2, b[:, 1] + b[:, 5] / 2)
    ground = _iou(area, a[:, 3] * a[:, 4], b[:, 3] * b[:, 4])
    return ground, _iou(area * (bottom - top).clip(min=0), a[:, 3:6].prod(axis=1), b[:, 3:6].prod(axis=1))


def _iou(common: Floats, a: Floats, b: Floats) -> Floats:
    return np.asarray(common / np.maximum(a + b - common, 1e-12))


def _common_footprint(a: Floats, b: Floats) -> Floats:
    """Clamping b's outline into a's rectangle leaves a path that encloses just what they share.

    Unlike polygon clipping, this has no special case where edges coincide.
    """
    corners = (b[:, 3:4] * (1, -1, -1, 1) + 1j * b[:, 4:5] * (1, 1, -1, -1)) / 2
    offset = (b[:, :1] - a[:, :1]) + 1j * (b[:, 2:3] - a[:, 2:3])
    start = (corners * np.exp(-1j * b[:, 6:]) + offset) * np.exp(1j * a[:, 6:])
    start, edge = start[..., None], (np.roll(start, -1, axis=1) - start)[..., None]
    half_x, half_z = a[:, 3, None, None] / 2, a[:, 4, None, None] / 2
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        bends = [(half_x * (-1, 1) - start.real) / edge.real, (half_z * (-1, 1) - start.imag) / edge.imag]
    steps = np.sort(np.nan_to_num(np.concatenate([np.zeros(start.shape), *bends], axis=2)).clip(0, 1))
    path = start + steps * edge
    x, z = (part.reshape(-1, 20) for part in (path.real.clip(-half_x, half_x), path.imag.clip(-half_z, half_z)))
    return np.asarray(abs((x * np.roll(z, -1, axis=1) - z * np.roll(x, -1, axis=1)).sum(axis=1)) / 2)
