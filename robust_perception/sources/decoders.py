"""Image messages to frames, for bags and live topics alike. A calibration file replaces CameraInfo."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..arrays import Image
from ..errors import ImageError, InputError
from ..frames import BadFrame, LaneFrame, Origin, StereoFrame
from ..lane.ground import Mount
from ..messages.cameras import lane_camera_from_info, rectifier_from_info, rig_from_infos
from ..messages.images import image_from_message
from ..messages.types import Message, stamp_of
from ..rectify import Rectifier
from .calibration import read_lane_camera, read_rectifier, read_rectifiers, read_rig

Infos = Callable[[], Sequence[Message]]
"""Gives the latest CameraInfo of each view. It is called only if `needs_infos`."""


class PairDecoder:
    def __init__(self, calibration: Path | None, rectify: bool) -> None:
        self.needs_infos, self.rectify = calibration is None, rectify
        self._rig = read_rig(calibration) if calibration else None
        self._rectifiers = read_rectifiers(calibration) if calibration and rectify else []

    def __call__(
        self, name: str, images: Sequence[Message], infos: Infos, logged_ns: int = 0
    ) -> StereoFrame | BadFrame:
        stamp_ns, origin = stamp_of(images[0]), Origin(images[0].header.frame_id, logged_ns)
        try:
            rig, rectifiers = self._rig or rig_from_infos(*infos()), self._rectifiers
            if self.rectify and self.needs_infos:
                rectifiers = [rectifier_from_info(info) for info in infos()]
            left, right = (
                _view(images[index], rectifiers[index] if rectifiers else None, side)
                for index, side in enumerate(("left", "right"))
            )
            return StereoFrame(name, stamp_ns, left, right, rig, origin)
        except InputError as error:
            return BadFrame(name, stamp_ns, error.with_traceback(None), origin)


class LaneDecoder:
    def __init__(self, calibration: Path | None, mount: Mount | None, rectify: bool) -> None:
        """With a `mount`, the frames have a camera."""
        self.needs_infos, self.rectify = calibration is None and (mount is not None or rectify), rectify
        self._mount = mount
        self._camera = read_lane_camera(calibration, mount) if calibration and mount else None
        self._rectifier = read_rectifier(calibration) if calibration and rectify else None

    def __call__(self, name: str, images: Sequence[Message], infos: Infos, logged_ns: int = 0) -> LaneFrame | BadFrame:
        stamp_ns, origin = stamp_of(images[0]), Origin(images[0].header.frame_id, logged_ns)
        try:
            camera, rectifier = self._camera, self._rectifier
            if self.needs_infos:
                camera = lane_camera_from_info(infos()[0], self._mount) if self._mount else None
                rectifier = rectifier_from_info(infos()[0]) if self.rectify else None
            image = _view(images[0], rectifier, "")
            return LaneFrame(name, stamp_ns, image, camera, origin)
        except InputError as error:
            return BadFrame(name, stamp_ns, error.with_traceback(None), origin)


def _view(message: Message, rectifier: Rectifier | None, side: str) -> Image:
    try:
        image = image_from_message(message)
        return rectifier(image) if rectifier else image
    except ImageError as error:
        raise ImageError(f"{side} image: {error}".lstrip()) from None
