"""Raw images to rectified ones."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .arrays import Image
from .errors import CalibrationError, ImageError
from .images import check_size

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_FISHEYE = "equidistant"
Size = tuple[int, int]


@dataclass(frozen=True)
class Rectifier:
    """One camera's K, D, R and P, as CameraInfo and ROS's camera YAML give them. Make one with `of`."""

    matrices: tuple[tuple[float, ...], ...]
    model: str
    raw_size: Size
    size: Size

    @classmethod
    def of(
        cls, k: ArrayLike, d: ArrayLike, r: ArrayLike, p: ArrayLike, model: str, raw_size: Size, size: Size
    ) -> "Rectifier":
        matrices = [np.asarray(values, np.float64).ravel() for values in (k, d, r, p)]
        model = model.strip().lower() or "plumb_bob"
        if model not in _COEFFICIENTS:
            raise CalibrationError(f"the distortion model is {model[:40]!r}; expected {', '.join(_COEFFICIENTS)}")
        if len(matrices[1]) not in (0, *_COEFFICIENTS[model]):
            raise CalibrationError(f"{model} has {_COEFFICIENTS[model][-1]} coefficients, not {len(matrices[1])}")
        if [len(matrices[i]) for i in (0, 2, 3)] != [9, 9, 12] or not np.isfinite(np.concatenate(matrices)).all():
            raise CalibrationError("to rectify, K and R must each be 9 finite numbers, and P 12")
        if min(matrices[0][0], matrices[0][4], matrices[3][0], matrices[3][5]) <= 0:
            raise CalibrationError("to rectify, K and P need focal lengths above 0. Is the camera calibrated?")
        rotation = matrices[2].reshape(3, 3)
        if not rotation.any():  # single cameras often leave it empty
            matrices[2] = np.eye(3).ravel()
        elif np.abs(rotation).max() > 1.01 or not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
            raise CalibrationError("to rectify, R must be a rotation")
        check_size(*size)
        return cls(tuple(tuple(matrix.tolist()) for matrix in matrices), model, raw_size, size)

    def __call__(self, raw: Image) -> Image:
        if raw.shape[1::-1] != self.raw_size:
            found, wanted = ("{}x{}".format(*size) for size in (raw.shape[1::-1], self.raw_size))
            raise ImageError(f"the raw image is {found}, but the calibration is for {wanted}")
        return cast(Image, cv2.remap(raw, *_maps(self), cv2.INTER_LINEAR))


@lru_cache(maxsize=4)
def _maps(camera: Rectifier) -> tuple[Any, Any]:
    k, d, r, p = (np.array(values) for values in camera.matrices)
    make = cv2.fisheye.initUndistortRectifyMap if camera.model == _FISHEYE else cv2.initUndistortRectifyMap
    return make(
        k.reshape(3, 3),
        d if len(d) else np.zeros(4),
        r.reshape(3, 3),
        p.reshape(3, 4)[:, :3],
        camera.size,
        cv2.CV_16SC2,
    )
