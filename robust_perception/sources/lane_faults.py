"""Changes to a lane frame, for the demo and for measuring the verdict."""

from collections.abc import Callable

import cv2
import numpy as np

from ..arrays import Image


def _noisy(image: Image, sigma: float) -> Image:
    noise = np.random.default_rng(int(image[::8, ::8].sum())).standard_normal(image.shape, np.float32)
    return np.asarray(cv2.add(image, sigma * noise, dtype=cv2.CV_8U), np.uint8)


def _exposed(image: Image, gain: float) -> Image:
    return np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8)


def _recompressed(image: Image, quality: int) -> Image:
    data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.uint8)


MILD_CHANGES: dict[str, Callable[[Image], Image]] = {
    "darker": lambda image: _exposed(image, 0.7),
    "brighter": lambda image: _exposed(image, 1.3),
    "sensor_noise": lambda image: _noisy(image, 5),
    "jpeg_50": lambda image: _recompressed(image, 50),
}
"""These leave the lane as plain as it was."""

LANE_FAULTS: dict[str, Callable[[Image], Image]] = {
    "blank": lambda image: np.full_like(image, int(image[::8, ::8].mean())),
    "noise": lambda image: np.random.default_rng(int(image[::8, ::8].sum())).integers(0, 256, image.shape, np.uint8),
    "upside_down": lambda image: np.ascontiguousarray(image[::-1, ::-1]),
    "blurred": lambda image: np.asarray(cv2.GaussianBlur(image, (0, 0), image.shape[1] / 100), np.uint8),
}
