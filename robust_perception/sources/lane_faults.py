"""Changes to a lane frame, for the demo and for measuring the verdict."""

from collections.abc import Callable

import numpy as np

from ..arrays import Image
from .changes import blurred, exposed, noisy, recompressed

MILD_CHANGES: dict[str, Callable[[Image], Image]] = {
    "darker": lambda image: exposed(image, 0.7),
    "brighter": lambda image: exposed(image, 1.3),
    "sensor_noise": lambda image: noisy(image, 5),
    "jpeg_50": lambda image: recompressed(image, 50),
}
"""These leave the lane as plain as it was."""

LANE_FAULTS: dict[str, Callable[[Image], Image]] = {
    "blank": lambda image: np.full_like(image, int(image[::8, ::8].mean())),
    "noise": lambda image: np.random.default_rng(int(image[::8, ::8].sum())).integers(0, 256, image.shape, np.uint8),
    "upside_down": lambda image: np.ascontiguousarray(image[::-1, ::-1]),
    "blurred": lambda image: blurred(image, image.shape[1] / 100),
}
