"""Single frames from a bag."""

from collections.abc import Iterator

from ..errors import CalibrationError, InputError
from ..frames import BadFrame, LaneFrame
from ..messages.cameras import projection_from_info
from .bag import Bag
from .decoders import LaneDecoder


class LaneBag:
    """A lane `Source`. A frame's name is its index."""

    def __init__(self, bag: Bag, decode: LaneDecoder, topic: str | None) -> None:
        if topic is None and len(bag.cameras) != 1:
            choices = ", ".join(bag.images) or "none, as the bag has no images"
            raise InputError(f"{bag.path}: cannot tell which topic to read; choose --topic from: {choices}")
        self._bag, self._decode, self._topic = bag, decode, bag.image_topic(topic or bag.cameras[0])
        self._first_infos = bag.first_infos([self._topic]) if decode.needs_infos else {}
        for info in self._first_infos.values():
            if not projection_from_info(info)[0][0, 0] > 0:
                raise CalibrationError(f"{bag.path}: its CameraInfo has no focal length; give --calibration")

    def __len__(self) -> int:
        return self._bag.counts[self._topic]

    def __iter__(self) -> Iterator[LaneFrame | BadFrame]:
        infos, index = dict(self._first_infos), 0
        for topic, logged_ns, message in self._bag.messages([self._topic, *infos]):
            if topic in infos:
                infos[topic] = message
            else:
                yield self._decode(f"{index:06d}", [message], lambda: list(infos.values()), logged_ns)
                index += 1
