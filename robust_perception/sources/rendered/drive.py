"""The rendered street as a stereo source."""

from collections.abc import Iterator, Mapping
from typing import cast

import cv2
import numpy as np

from ...arrays import Image
from ...frames import StereoFrame
from ...stereo.boxes import Box3D
from ...stereo.overlap import area_2d
from ...stereo.rig import StereoRig
from ..kitti_labels import KittiObject
from ..stereo_faults import STEREO_FAULTS
from .panels import Canvas, Lens
from .street import Street

START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 100_000_000
_LENS = Lens(1242, 375, 715.0, 620.5, 176.5)
_BASELINE, _HEIGHT = 0.54, 1.65


class RenderedDrive:
    """A stereo `Source` at 10 Hz. `faults` maps a frame's index to a key of `STEREO_FAULTS`."""

    def __init__(self, frames: int = 60, seed: int = 0, faults: Mapping[int, str] | None = None) -> None:
        self._frames, self._seed, self._faults = frames, seed, faults or {}
        self._street = Street(seed)
        p_left, p_right = (np.column_stack([_LENS.matrix, (-_LENS.focal * x, 0, 0)]) for x in (0, _BASELINE))
        self.rig = StereoRig.from_projections(p_left, p_right, (_LENS.width, _LENS.height))

    def __len__(self) -> int:
        return self._frames

    def __iter__(self) -> Iterator[StereoFrame]:
        return (self.render(index)[0] for index in range(self._frames))

    def render(self, index: int) -> tuple[StereoFrame, list[KittiObject]]:
        """A frame and its labels."""
        seconds, rng = index * PERIOD_NS / 1e9, np.random.default_rng([self._seed, index, 1])
        left, right = (self._street.camera(_LENS, seconds, _HEIGHT, x) for x in (0, _BASELINE))
        cars = self._street.paint(left, seconds)
        self._street.paint(right, seconds)
        pair = expose(left, rng), expose(right, rng)
        if index in self._faults:
            pair = STEREO_FAULTS[self._faults[index]](*pair)
        visible = np.bincount(left.owner.ravel(), minlength=max(cars) + 1)
        labels = [self._label(box, visible[mark] / whole) for mark, (box, whole) in cars.items() if visible[mark]]
        return StereoFrame(f"{index:06d}", START_NS + index * PERIOD_NS, *pair, self.rig), labels

    def _label(self, box: Box3D, visible: float) -> KittiObject:
        inside = box.outline(self.rig, self.rig.size)
        truncation = 1 - float(area_2d(np.array(inside)) / area_2d(np.array(box.outline(self.rig))))
        kind = "car" if visible > 0.2 else "dontcare"
        occlusion = 0 if visible > 0.9 else 1 if visible > 0.55 else 2
        return KittiObject(kind, truncation, occlusion, box.alpha, inside, box)


def expose(canvas: Canvas, rng: np.random.Generator) -> Image:
    """What a lens and a sensor add: a little blur and noise."""
    noise = rng.integers(-2, 3, canvas.image.shape, dtype=np.int8)
    return cast(Image, cv2.add(cv2.GaussianBlur(canvas.image, (3, 3), 0.55), noise, dtype=cv2.CV_8U))
