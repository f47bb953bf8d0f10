"""Plain checks of a pair, which need no model beyond a rough disparity."""

from typing import cast

import cv2
import numpy as np

from ..arrays import Floats, Image
from .view import STRIDE, View

MAX_ROW_SHIFT = 6
_GLARE = 200
"""Where both views are this bright, one may have burnt out before the other."""
_TILE = (48, 16)
"""Rows, and columns of cells."""


def measure_pair(view: View, disparity: Floats) -> dict[str, float]:
    """Each value grows with its fault. `disparity` is the network's dense map."""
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

    horizon = int(np.clip(view.camera[2], 0, height // 2))
    correlations = _row_correlations(*edges)
    brightness = [float(cv2.mean(strip)[0]) + 2 for strip in strips]
    return {
        "blank_view": 1 / (1 + min(_contrast(strip) for strip in strips)),
        "exposure_gap": max(brightness) / min(brightness) - 1,
        "identical_views": _sameness(*(grey[height // 2 :, :width] for grey in (left, right))),
        "blurred_view": max(_blur(grey[:, :width]) for grey in (left, right)),
        "covered_view": max(_flat_share(_row_edges(strip[horizon:])) for strip in strips),
        "upside_down": _upside_down(disparity[: height // STRIDE, :columns]),
        "row_offset": abs(_peak(correlations) - MAX_ROW_SHIFT) / float(view.scale[1]),
        "view_mismatch": 1 - float(correlations[MAX_ROW_SHIFT]),
        "local_mismatch": _worst_tile(*(edge * (np.minimum(strips[0], warped)[2:] < _GLARE) for edge in edges)),
    }


def _shrunk(image: Image | Floats, width: int, height: int) -> Floats:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)


def _contrast(strip: Floats) -> float:
    """The mean change from cell to cell, in grey levels. Neither sensor noise nor a smooth ramp has much."""
    cells = _shrunk(strip, strip.shape[1], strip.shape[0] // STRIDE)
    return float(np.abs(cv2.Laplacian(cells, cv2.CV_32F)).mean()) / 4


def _row_edges(strip: Floats) -> Floats:
    return _softened(strip[2:] - strip[:-2])


def _softened(slope: Floats) -> Floats:
    """From -1 to 1, so that a few strong edges do not outweigh the rest."""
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


def _sameness(left: Image, right: Image) -> float:
    """The best correlation of upright edges at any one disparity. A road's disparity differs from row to row."""
    length = cv2.getOptimalDFTSize(left.shape[1])
    spectra, norms = [], []
    for grey in (left, right):
        bands = _shrunk(grey[: len(grey) // 8 * 8], grey.shape[1], len(grey) // 8)
        edges = cv2.copyMakeBorder(
            _softened(bands[:, 3:] - bands[:, :-3]), 0, 0, 0, length - grey.shape[1] + 3, cv2.BORDER_CONSTANT
        )
        spectra.append(cv2.dft(edges, flags=cv2.DFT_ROWS))
        norms.append(cv2.norm(edges))
    product = cv2.mulSpectrums(spectra[0], spectra[1], cv2.DFT_ROWS, conjB=True).sum(axis=0, keepdims=True)
    return float(cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT).max()) / (norms[0] * norms[1] + 1e-6)


def _blur(grey: Image) -> float:
    """How little steeper edges look from pixel to pixel than over eight pixels; 1 for a smooth ramp."""
    rows = grey[::4]
    fine, coarse = (cv2.norm(rows[:, step:], rows[:, :-step], cv2.NORM_L2) / step for step in (2, 8))
    return (coarse + 1e-6) / (fine + 1e-6)


def _flat_share(edges: Floats) -> float:
    """The share of the tiles that hold no edge at all, as under a cover."""
    tiles = _shrunk(np.abs(edges), max(1, edges.shape[1] // 8), max(1, edges.shape[0] // 24))
    return float((tiles < 0.012).mean())


def _upside_down(disparity: Floats) -> float:
    """The disparity at the top of the picture over that at the bottom, where the ground is near."""
    top, bottom = (
        np.median(rows[::2, ::4]) for rows in (disparity[: len(disparity) // 4], disparity[-len(disparity) // 4 :])
    )
    return (max(float(top), 0) + 2) / (max(float(bottom), 0) + 2)
