"""Single frames from a bag."""

from collections.abc import Iterator

from ..errors import CalibrationError, InputError
from ..frames import BadFrame, LaneFrame
from ..lane.ground import LaneCamera, Mount
from ..messages.cameras import lane_camera_from_info
from ..messages.frames import lane_frame_from_message
from ..messages.types import stamp_of
from .bag import Bag


class LaneBag:
    """A lane `Source`. A frame's name is its index."""

    def __init__(self, bag: Bag, topic: str | None, camera: LaneCamera | None, mount: Mount | None) -> None:
        if topic is None and len(bag.cameras) != 1:
            choices = ", ".join(bag.images) or "none, as the bag has no images"
            raise InputError(f"{bag.path}: cannot tell which topic to read; choose --topic from: {choices}")
        self._bag, self._topic, self._camera = bag, bag.image_topic(topic or bag.cameras[0]), camera
        if mount and not camera:
            if (info := bag.info_topic(self._topic)) is None:
                raise CalibrationError(f"{bag.path} has no CameraInfo beside {self._topic}; give --calibration")
            self._camera = lane_camera_from_info(next(bag.messages([info]))[1], mount)

    def __len__(self) -> int:
        return self._bag.counts[self._topic]

    def __iter__(self) -> Iterator[LaneFrame | BadFrame]:
        for index, (_, message) in enumerate(self._bag.messages([self._topic])):
            try:
                yield lane_frame_from_message(f"{index:06d}", message, self._camera)
            except InputError as error:
                yield BadFrame(f"{index:06d}", stamp_of(message), error)
