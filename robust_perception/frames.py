"""What a source yields."""

from dataclasses import dataclass

from .arrays import Image
from .errors import InputError
from .lane.ground import LaneCamera
from .stereo.rig import StereoRig


@dataclass(frozen=True)
class Origin:
    """Of a frame that came as messages."""

    frame_id: str
    logged_ns: int
    """When a bag recorded it, which may be on another clock than its stamp."""


@dataclass(frozen=True)
class StereoFrame:
    """A decoded, rectified pair. Frames of a recording have a stamp; unrelated stills have none."""

    name: str
    stamp_ns: int | None
    left: Image
    right: Image
    rig: StereoRig
    origin: Origin | None = None

    def __post_init__(self) -> None:
        self.rig.check_pair(self.left, self.right)


@dataclass(frozen=True)
class LaneFrame:
    name: str
    stamp_ns: int | None
    image: Image
    camera: LaneCamera | None = None
    origin: Origin | None = None


@dataclass(frozen=True)
class BadFrame:
    """Stands in for a frame that could not be read, so that it still gets a verdict."""

    name: str
    stamp_ns: int | None
    error: InputError
    origin: Origin | None = None
