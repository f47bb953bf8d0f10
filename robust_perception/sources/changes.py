"""Everyday changes to an image. Each gives the same result on the same image."""

import cv2
import numpy as np

from ..arrays import Image


def noisy(image: Image, sigma: float) -> Image:
    noise = np.random.default_rng(int(image[::8, ::8].sum())).standard_normal(image.shape, np.float32)
    return np.asarray(cv2.add(image, sigma * noise, dtype=cv2.CV_8U), np.uint8)


def exposed(image: Image, gain: float) -> Image:
    return np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8)


def recompressed(image: Image, quality: int) -> Image:
    data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.uint8)


def blurred(image: Image, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.uint8)


def fogged(image: Image, contrast: float) -> Image:
    """An even haze, which leaves this share of the contrast."""
    return np.asarray(cv2.convertScaleAbs(image, alpha=contrast, beta=200 * (1 - contrast)), np.uint8)
