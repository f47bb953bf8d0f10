"""Where the lane network looks: a strip of road, resampled so that lanes run nearly upright.

Positions are in a 1280x720 frame, to which any frame is stretched. A cell of the strip is the plain
mean of TAPS pixels, so no cell can change by more than its pixels do. Averaging more would wash out
seams and studs, and leave epsilon as large as it was.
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
BANDS, CELLS = 48, 328
ROW_TAPS, COLUMN_TAPS = 3, 2
TAPS = ROW_TAPS * COLUMN_TAPS
CELL_PX = 4
"""A cell's width at `ROW`. Elsewhere it follows the perspective."""
_TOP = 312


def spread(rows: ArrayLike) -> Floats:
    """How large things on the road look at these rows, beside their size at `ROW`."""
    return (np.asarray(rows, np.float64) - HORIZON) / (ROW - HORIZON)


def tap_positions(column_taps: int = COLUMN_TAPS) -> tuple[Floats, Floats]:
    """The BANDS * ROW_TAPS rows to sample, and the CELLS * column_taps columns in each."""
    steps = (np.arange(BANDS * ROW_TAPS) + 0.5) / (BANDS * ROW_TAPS)
    first, last = (_TOP - HORIZON) ** 0.5, (HEIGHT - 1 - HORIZON) ** 0.5  # far bands are thinner
    rows = np.rint(HORIZON + (first + steps * (last - first)) ** 2)
    offsets = ((np.arange(CELLS * column_taps) + 0.5) / column_taps - CELLS / 2) * CELL_PX
    return rows, (WIDTH / 2 + spread(rows)[:, None] * offsets).clip(0, WIDTH - 1)


@lru_cache(4)
def tap_indices(width: int, height: int) -> NDArray[np.int64]:
    """(BANDS * CELLS, TAPS): each cell's pixels in a frame of this size, counted row by row."""
    rows, columns = tap_positions()
    y = np.rint(rescaled(rows, height / HEIGHT)).astype(np.int64).clip(0, height - 1)
    x = np.rint(rescaled(columns, width / WIDTH)).astype(np.int64).clip(0, width - 1)
    taps = (width * y[:, None] + x).reshape(BANDS, ROW_TAPS, CELLS, COLUMN_TAPS)
    return np.asarray(taps.transpose(0, 2, 1, 3).reshape(BANDS * CELLS, TAPS))


def rescaled(position: Floats, scale: float) -> Floats:
    return (position + 0.5) * scale - 0.5
