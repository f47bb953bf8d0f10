"""Stereo pairs from a bag."""

import re
from collections.abc import Iterator

from ..errors import CalibrationError, InputError
from ..frames import BadFrame, StereoFrame
from ..messages.cameras import rig_from_infos
from ..messages.frames import frame_from_messages
from ..messages.types import Message, stamp_of
from ..stereo.rig import StereoRig
from .bag import Bag
from .pairing import Pairer

_SIDES = (("left", "right"), ("infra1", "infra2"), ("cam0", "cam1"))


class StereoBag:
    """A stereo `Source`. A frame's name is its index."""

    def __init__(self, bag: Bag, rig: StereoRig | None, left: str | None, right: str | None, max_gap_ms: float) -> None:
        self._bag, self._rig, self._max_gap_ms = bag, rig, max_gap_ms
        self.notes: list[str] = []
        """After reading: what was left out without being damaged."""
        self._images = _image_topics(bag, left, right)
        self._first_infos: dict[str, Message] = {}
        if rig is None:
            for image in self._images:
                if (topic := bag.info_topic(image)) is None:
                    raise CalibrationError(f"{bag.path} has no CameraInfo beside {image}; give --calibration")
                # It may have been recorded once only, and after the first images.
                self._first_infos[topic] = next(bag.messages([topic]))[1]
            if len(self._first_infos) < 2:
                raise CalibrationError(f"{bag.path} has one CameraInfo topic for both views; give --calibration")

    def __len__(self) -> int:
        return min(self._bag.counts[topic] for topic in self._images)

    def __iter__(self) -> Iterator[StereoFrame | BadFrame]:
        pairer: Pairer[Message] = Pairer(self._max_gap_ms)
        infos = dict(self._first_infos)
        for topic, message in self._bag.messages([*self._images, *infos]):
            if topic in infos:
                infos[topic] = message
            elif pair := pairer.add(self._images.index(topic), stamp_of(message), message):
                name = f"{pairer.pairs - 1:06d}"
                try:
                    yield frame_from_messages(name, *pair, self._rig or rig_from_infos(*infos.values()))
                except InputError as error:
                    yield BadFrame(name, stamp_of(pair[0]), error)
        if not pairer.pairs:
            raise InputError(f"{self._bag.path}: {pairer.describe('--max-gap-ms')}")
        if pairer.unpaired:
            self.notes = [pairer.describe("--max-gap-ms")]


def _image_topics(bag: Bag, left: str | None, right: str | None) -> tuple[str, str]:
    if left and right:
        if bag.image_topic(left) == bag.image_topic(right):
            raise InputError(f"--left-topic and --right-topic are both {left}")
        return bag.image_topic(left), bag.image_topic(right)
    pairs = [
        (topic, partner)
        for topic in bag.cameras
        for one, other in _SIDES
        if one in topic and (partner := topic.replace(one, other)) in bag.cameras
    ]
    if left or right:
        pairs = [pair for pair in pairs if bag.image_topic(left or right or "") == pair[0 if left else 1]]
    # Where one camera is recorded in several forms, take the rectified one, and then the colour one.
    if len({re.sub("_?(gray|color|mono|raw|rect)", "", pair[0]) for pair in pairs}) == 1:
        return max(pairs, key=lambda pair: ("rect" in pair[0], "color" in pair[0]))
    raise InputError(
        f"{bag.path}: cannot tell which topics are the stereo pair; choose --left-topic and --right-topic "
        f"from: {', '.join(bag.images) or 'none, as the bag has no images'}"
    )
