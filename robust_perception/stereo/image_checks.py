"""Plain checks of a pair, which need no model beyond a rough disparity."""

from typing import cast

import cv2
import numpy as np

from ..arrays import Floats, Image
from .view import STRIDE, View

MAX_ROW_SHIFT = 6
_TILE = (48, 16)
"""Rows, and columns of cells."""


def measure_pair(view: View, disparity: Floats) -> dict[str, float]:
    """Each value is near 0 on a good pair. `disparity` is the network's dense map."""
    width, height = view.size
    columns = width // STRIDE
    left, right = (cast(Image, cv2.cvtColor(image[:height], cv2.COLOR_BGR2GRAY)) for image in view.images)
    # Strips are one cell wide and one pixel high: blind to a rough disparity, but not to a row.
    strips = [_shrunk(grey[:, : columns * STRIDE], columns, height) for grey in (left, right)]
    match = np.arange(columns, dtype=np.float32) - disparity[:, :columns].repeat(STRIDE, axis=0)[:height] / STRIDE
    rows = np.arange(height, dtype=np.float32)[:, None].repeat(columns, axis=1)
    warped = cv2.remap(strips[1], match, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    shared = (match >= max(view.slide, 0) / STRIDE) & (match <= columns - 1 + min(view.slide, 0) / STRIDE)
    edges = [_row_edges(cast(Floats, strip)) * shared[2:] for strip in (strips[0], warped)]

    correlations = _row_correlations(*edges)
    brightness = [float(cv2.mean(strip)[0]) + 2 for strip in strips]
    return {
        "blank_view": 1 / (1 + min(_contrast(strip) for strip in strips)),
        "exposure_gap": max(brightness) / min(brightness) - 1,
        "identical_views": _sameness(left[:, :width], right[:, :width], view.slide),
        "row_offset": abs(_peak(correlations) - MAX_ROW_SHIFT) / float(view.scale[1]),
        "view_mismatch": 1 - float(correlations[MAX_ROW_SHIFT]),
        "local_mismatch": _worst_tile(*edges),
    }


def _shrunk(image: Image | Floats, width: int, height: int) -> Floats:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)


def _contrast(strip: Floats) -> float:
    """The mean change from cell to cell, in grey levels. Neither sensor noise nor a smooth ramp has much."""
    cells = _shrunk(strip, strip.shape[1], strip.shape[0] // STRIDE)
    return float(np.abs(cv2.Laplacian(cells, cv2.CV_32F)).mean()) / 4


def _row_edges(strip: Floats) -> Floats:
    slope = strip[2:] - strip[:-2]
    return np.asarray(slope / (np.abs(slope) + 8))


def _row_correlations(left: Floats, right: Floats) -> Floats:
    """With the right view moved by each number of rows, from -MAX_ROW_SHIFT to MAX_ROW_SHIFT."""
    middle = left[MAX_ROW_SHIFT:-MAX_ROW_SHIFT]
    products = [np.einsum("ij,ij", middle, right[k : k + len(middle)]) for k in range(2 * MAX_ROW_SHIFT + 1)]
    return np.asarray(np.divide(products, cv2.norm(middle) * cv2.norm(right[MAX_ROW_SHIFT:-MAX_ROW_SHIFT]) + 1e-6))


def _peak(values: Floats) -> float:
    best = int(np.argmax(values))
    if best in (0, len(values) - 1):
        return best
    before, top, after = values[best - 1 : best + 2].tolist()
    return best + float(0.5 * (before - after) / (before - 2 * top + after - 1e-12))


def _worst_tile(left: Floats, right: Floats) -> float:
    """How much more detail one view has than the other, in the tile where that is most: dirt, or a cover."""
    tiles = max(1, left.shape[1] // _TILE[1]) * 2, max(1, left.shape[0] // _TILE[0]) * 2
    a, b = (cv2.blur(_shrunk(np.abs(edges), *tiles), (2, 2)) + 0.05 for edges in (left, right))
    return float(np.abs(np.log(a / b)).max())


def _sameness(left: Image, right: Image, slide: int) -> float:
    """The correlation of upright edges at the same column in the lower half, where the road is near."""
    rows, width = slice(len(left) // 2, None), left.shape[1] - abs(slide)
    parts = left[rows, max(-slide, 0) :][:, :width], right[rows, max(slide, 0) :][:, :width]
    halves = (_shrunk(part[: len(part) // 4 * 4, : width // 2 * 2], width // 2, len(part) // 4) for part in parts)
    a, b = (half[:, 1:] - half[:, :-1] for half in halves)
    return float(np.einsum("ij,ij", a, b)) / (cv2.norm(a) * cv2.norm(b) + 1e-6)
