"""Where the lane network looks: a strip of road, resampled so that lanes run nearly upright.

Positions are in a 1280x720 frame, to which any frame is stretched. A cell of the strip is the plain
mean of TAPS x TAPS pixels, so no cell can change by more than its pixels do.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats

WIDTH, HEIGHT = 1280, 720
HORIZON = 240
"""TuSimple's usual one. Lanes converge on it, near the middle column."""
ROW = 500
ROWS = (400, 450, ROW, 550, 600)
"""The rows that affordances are given for."""
BANDS, CELLS, TAPS = 48, 166, 6
CELL_PX = 8
"""A cell's width at `ROW`. Elsewhere it follows the perspective."""
_TOP = 312


def spread(rows: ArrayLike) -> Floats:
    """How large things on the road look at these rows, beside their size at `ROW`."""
    return (np.asarray(rows, np.float64) - HORIZON) / (ROW - HORIZON)


def tap_positions(row_taps: int, column_taps: int) -> tuple[Floats, Floats]:
    """The (BANDS, row_taps) rows and the (BANDS, CELLS * column_taps) columns to sample."""
    steps = (np.arange(BANDS * row_taps) + 0.5) / (BANDS * row_taps)
    first, last = (_TOP - HORIZON) ** 0.5, (HEIGHT - 1 - HORIZON) ** 0.5  # far bands are thinner
    rows = (HORIZON + (first + steps * (last - first)) ** 2).reshape(BANDS, row_taps)
    offsets = ((np.arange(CELLS * column_taps) + 0.5) / column_taps - CELLS / 2) * CELL_PX
    return rows, (WIDTH / 2 + spread(rows.mean(axis=1))[:, None] * offsets).clip(0, WIDTH - 1)


@lru_cache(4)
def tap_indices(width: int, height: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For a frame of this size: each band's rows, and each cell's places in the bands laid end to end."""
    rows, columns = tap_positions(TAPS, TAPS)
    rows_at = np.rint(rescaled(rows, height / HEIGHT)).astype(np.int64).clip(0, height - 1)
    columns_at = np.rint(rescaled(columns, width / WIDTH)).astype(np.int64).clip(0, width - 1)
    return rows_at, (columns_at + width * np.arange(BANDS)[:, None]).reshape(BANDS * CELLS, TAPS)


def rescaled(position: Floats, scale: float) -> Floats:
    return (position + 0.5) * scale - 0.5
