"""What a source yields."""

from dataclasses import dataclass

from .arrays import Image
from .errors import InputError
from .lane.ground import LaneCamera
from .stereo.rig import StereoRig


@dataclass(frozen=True)
class StereoFrame:
    """A decoded, rectified pair. Frames of a recording have a stamp; unrelated stills have none."""

    name: str
    stamp_ns: int | None
    left: Image
    right: Image
    rig: StereoRig
    frame_id: str | None = None
    """The left camera's, if the pair came from messages."""

    def __post_init__(self) -> None:
        self.rig.check_pair(self.left, self.right)


@dataclass(frozen=True)
class LaneFrame:
    name: str
    stamp_ns: int | None
    image: Image
    camera: LaneCamera | None = None
    frame_id: str | None = None


@dataclass(frozen=True)
class BadFrame:
    """Stands in for a frame that could not be read, so that it still gets a verdict."""

    name: str
    stamp_ns: int | None
    error: InputError
