"""The one pipeline behind the lane node, the commands and the Python API."""

import os
import time
from pathlib import Path

import numpy as np

from ..arrays import Floats, Image
from ..errors import ImageError, InputError, ModelError
from ..frames import BadFrame, LaneFrame
from ..freeze import FreezeWatch
from ..images import as_bgr
from ..models import SHIPPED_LANE
from ..models.session import Arrays, Model, ModelFile
from ..verdict import Check, Verdict
from .card import LaneCard
from .checks import FIXED_TOLERANCES
from .ground import LaneCamera, on_ground
from .result import AFFORDANCES, POSITIONS, Bounded, LaneResult
from .strip import HEIGHT, ROW, ROWS, WIDTH, rescaled, tap_indices

MIN_SIZE = (160, 90)
_IS_POSITION = np.array([name in POSITIONS for name in AFFORDANCES])
_IS_CENTRE = np.array([name.startswith("center") for name in AFFORDANCES])


class LanePerception:
    """Finds the ego lane, with bounds that hold for every frame within `epsilon` grey levels.

    `kappa` is the radius of the feature bounds, by default the one in the model's card. The model
    runs on the CPU, where the arithmetic is known well enough for the proof.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model[LaneCard] | None = None,
        *,
        epsilon: float = 1.0,
        kappa: float | None = None,
        threads: int | None = None,
    ) -> None:
        if model is None or isinstance(model, str | os.PathLike):
            model = ModelFile(Path(model or SHIPPED_LANE).expanduser(), LaneCard, "cpu", threads)
        self._model, self.card = model, model.card
        self.epsilon, self.kappa = epsilon, self.card.kappa if kappa is None else kappa
        self._radii()
        # A model that was never calibrated has no tolerances, and so trusts nothing.
        self.tolerances = FIXED_TOLERANCES | self.card.tolerances
        self._freeze = FreezeWatch()

    def __call__(self, image: Image, camera: LaneCamera | None = None, stamp_ns: int | None = None) -> LaneResult:
        """From an 8-bit BGR or grey array. With a `camera`, the result has metres and a path too.

        Give `stamp_ns` for the frames of a stream, to have a frozen camera flagged.
        """
        began = time.perf_counter()
        image = as_bgr(image)
        height, width = image.shape[:2]
        if camera is not None and camera.size not in (None, (width, height)):
            raise ImageError(f"the image is {width}x{height}, but the calibration is for {camera.size}")
        outputs = self.outputs(image)
        bounds = outputs["bounds"].astype(np.float64)
        if not np.isfinite([*bounds.ravel(), *outputs["unfamiliar"], *outputs["doubt"]]).all():
            return LaneResult(Verdict(error=ModelError("the network gave NaN or infinity")), self.epsilon)

        half_widths = (bounds[2] - bounds[1])[_IS_CENTRE] / 2
        values = {
            "half_width": half_widths[ROWS.index(ROW)],
            "line_half_width": half_widths.max(),
            "unfamiliar": outputs["unfamiliar"][0],
            "lane_doubt": outputs["doubt"][0],
        }
        checks = {name: Check(float(value), self.tolerances.get(name, 0.0)) for name, value in values.items()}
        if stamp_ns is not None:
            checks |= self._freeze([image], stamp_ns)

        scale = width / WIDTH
        value, lower, upper, *features = np.where(_IS_POSITION, rescaled(bounds, scale), bounds * scale).tolist()
        affordances = dict(zip(AFFORDANCES, map(Bounded, value, lower, upper), strict=True))
        feature_bounds = dict(zip(AFFORDANCES, map(Bounded, value, *features), strict=True))
        path: list[tuple[float, float]] = []
        if camera is not None:
            ground = on_ground(affordances, frame_rows(height).tolist(), camera)
            checks["off_ground"] = Check(float(ground is None), 0.0)
            if ground is not None:
                affordances, path = affordances | ground[0], ground[1]
        latency_ms = 1000 * (time.perf_counter() - began)
        return LaneResult(Verdict(checks), self.epsilon, latency_ms, affordances, feature_bounds, self.kappa, path)

    def process(self, frame: LaneFrame | BadFrame) -> LaneResult:
        """For streams: a frame that cannot be used gets an untrusted verdict, not an exception."""
        try:
            if isinstance(frame, BadFrame):
                raise frame.error
            return self(frame.image, frame.camera, frame.stamp_ns)
        except InputError as error:
            return LaneResult(Verdict(error=error.with_traceback(None)), self.epsilon)

    def outputs(self, image: Image) -> Arrays:
        """The model file's own outputs for a BGR frame, its hidden `features` among them."""
        height, width = image.shape[:2]
        if width < MIN_SIZE[0] or height < MIN_SIZE[1]:
            raise ImageError(f"the image is {width}x{height}; a lane needs at least {MIN_SIZE[0]}x{MIN_SIZE[1]}")
        return self._model.run(
            {"frame": np.ascontiguousarray(image), "taps": tap_indices(width, height), **self._radii()}
        )

    def _radii(self) -> Arrays:
        radii = {"epsilon": self.epsilon, "kappa": self.kappa}
        for name, radius in radii.items():
            if not 0 <= radius <= 255:
                raise InputError(f"{name} is {radius}; it must be from 0 to 255")
        return {name: np.array([radius], np.float32) for name, radius in radii.items()}


def frame_rows(height: int) -> Floats:
    """`ROWS`, in the pixels of a frame of this height."""
    return rescaled(np.array(ROWS, np.float64), height / HEIGHT)
