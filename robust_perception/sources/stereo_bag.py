"""Stereo pairs from a bag."""

from collections.abc import Iterator

from ..errors import CalibrationError, InputError
from ..frames import BadFrame, StereoFrame
from ..messages.types import Message, stamp_of
from .bag import Bag
from .decoders import PairDecoder
from .pairing import Pairer
from .topic_names import best_pair, stereo_pairs


class StereoBag:
    """A stereo `Source`. A frame's name is its index."""

    def __init__(self, bag: Bag, decode: PairDecoder, left: str | None, right: str | None, max_gap_ms: float) -> None:
        self._bag, self._decode, self._max_gap_ms = bag, decode, max_gap_ms
        self.notes: list[str] = []
        """After reading: what was left out without being damaged."""
        self._images = _image_topics(bag, left, right, decode.rectify)
        self._first_infos = bag.first_infos(self._images) if decode.needs_infos else {}
        if len(self._first_infos) == 1:
            raise CalibrationError(f"{bag.path} has one CameraInfo topic for both views; give --calibration")

    def __len__(self) -> int:
        return min(self._bag.counts[topic] for topic in self._images)

    def __iter__(self) -> Iterator[StereoFrame | BadFrame]:
        pairer: Pairer[Message] = Pairer(self._max_gap_ms)
        infos = dict(self._first_infos)
        for topic, logged_ns, message in self._bag.messages([*self._images, *infos]):
            if topic in infos:
                infos[topic] = message
            elif pair := pairer.add(self._images.index(topic), stamp_of(message), message, logged_ns):
                yield self._decode(f"{pairer.pairs - 1:06d}", pair, lambda: list(infos.values()), logged_ns)
        if not pairer.pairs:
            raise InputError(f"{self._bag.path}: {pairer.describe('--max-gap-ms')}")
        if pairer.unpaired:
            self.notes = [pairer.describe("--max-gap-ms")]


def _image_topics(bag: Bag, left: str | None, right: str | None, raw: bool) -> tuple[str, str]:
    if left and right:
        if bag.image_topic(left) == bag.image_topic(right):
            raise InputError(f"--left-topic and --right-topic are both {left}")
        return bag.image_topic(left), bag.image_topic(right)
    pairs = stereo_pairs(bag.cameras)
    if left or right:
        pairs = [pair for pair in pairs if bag.image_topic(left or right or "") == pair[0 if left else 1]]
    if pair := best_pair(pairs, raw):
        return pair
    raise InputError(
        f"{bag.path}: cannot tell which topics are the stereo pair; choose --left-topic and --right-topic "
        f"from: {', '.join(bag.images) or 'none, as the bag has no images'}"
    )
