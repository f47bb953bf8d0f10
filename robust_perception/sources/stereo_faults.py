"""Ways in which a stereo camera fails, for the demo and for measuring the monitor."""

from collections.abc import Callable

import numpy as np

from ..arrays import Image

STEREO_FAULTS: dict[str, Callable[[Image, Image], tuple[Image, Image]]] = {
    "swapped": lambda left, right: (right, left),
    "identical": lambda left, _: (left, left),
    "rows_apart": lambda left, right: (left, np.pad(right, ((4, 0), (0, 0), (0, 0)), "edge")[:-4]),
    "dark": lambda left, right: (left, right // 8),
}
