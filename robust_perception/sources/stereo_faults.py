"""Ways in which a stereo camera fails, for the demo and for measuring the monitor."""

from collections.abc import Callable

import numpy as np

from ..arrays import Image
from .changes import blurred, exposed, fogged, noisy, recompressed

STEREO_FAULTS: dict[str, Callable[[Image, Image], tuple[Image, Image]]] = {
    "swapped": lambda left, right: (right, left),
    "identical": lambda left, _: (left, left),
    "rows_apart": lambda left, right: (left, np.pad(right, ((4, 0), (0, 0), (0, 0)), "edge")[:-4]),
    "dark": lambda left, right: (left, right // 8),
}

ORDINARY_FAULTS: dict[str, Callable[[Image], Image]] = {
    "noise, sigma 4": lambda image: noisy(image, 4),
    "noise, sigma 16": lambda image: noisy(image, 16),
    "blur, sigma 1": lambda image: blurred(image, 1),
    "blur, sigma 3": lambda image: blurred(image, 3),
    "fog, 50% contrast": lambda image: fogged(image, 0.5),
    "fog, 20% contrast": lambda image: fogged(image, 0.2),
    "exposure x0.3": lambda image: exposed(image, 0.3),
    "exposure x2": lambda image: exposed(image, 2),
    "JPEG, quality 50": lambda image: recompressed(image, 50),
    "JPEG, quality 10": lambda image: recompressed(image, 10),
}
"""Each befalls both views, and may or may not do harm."""
