"""Reading ROS 1 and ROS 2 bags, without ROS."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mcap.records import Channel, Schema
from mcap.records import Message as McapMessage
from mcap.stream_reader import StreamReader
from rosbags.highlevel import AnyReader, AnyReaderError

from ..errors import InputError
from ..messages.types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, STORE, Message, deserialise

_Record = tuple[str, str, Callable[[], Message]]
"""A topic, its type, and a function that decodes the message."""


class Bag:
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self.path, self._files, self._damage = path, files, None
        try:
            with self._open() as reader:
                kinds = Counter({(name, info.msgtype): info.msgcount for name, info in reader.topics.items()})
        except InputError as error:
            self._damage = error
            if not (kinds := Counter(record[:2] for record in self._salvaged())):
                raise
        self.counts = {name: count for (name, _), count in kinds.items()}
        self.infos = sorted(name for name, kind in +kinds if kind == CAMERA_INFO)
        self.images = sorted(name for name, kind in +kinds if kind in (IMAGE, COMPRESSED_IMAGE))
        self.cameras = [name for name in self.images if name.rpartition("/")[0] not in self.images]
        """The image topics, less the compressed copies of others."""

    def messages(self, topics: Sequence[str]) -> Iterator[tuple[str, Message]]:
        """Everything readable on these topics; then, if some was not, an `InputError`."""
        damaged = 0
        for topic, _, decode in self._salvaged() if self._damage else self._indexed(topics):
            if topic in topics:
                try:
                    message = decode()
                except (AnyReaderError, InputError):
                    damaged += 1
                else:
                    yield topic, message
        if self._damage or damaged:
            raise self._damage or InputError(f"{self.path}: {damaged} messages are damaged")

    def info_topic(self, image_topic: str) -> str | None:
        """By convention, `camera_info` lies beside the image."""
        name = image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        return next((info for info in self.infos if info.lstrip("/") == name.lstrip("/")), None)

    def image_topic(self, name: str) -> str:
        """The image topic that a user named."""
        for topic in self.images:
            if topic.strip("/") == name.strip("/"):
                return topic
        raise InputError(f"{self.path} has no image topic {name}; it has: {', '.join(self.images) or 'none'}")

    def _indexed(self, topics: Sequence[str]) -> Iterator[_Record]:
        with self._open() as reader:
            connections = [connection for connection in reader.connections if connection.topic in topics]
            for connection, _, data in reader.messages(connections):
                yield connection.topic, connection.msgtype, partial(reader.deserialize, data, connection.msgtype)

    def _salvaged(self) -> Iterator[_Record]:
        """A recorder that is killed leaves an MCAP file without its index, which reads from the front."""
        for file in (
            mcap for path in self._files for mcap in sorted([path, *path.glob("*")]) if mcap.suffix == ".mcap"
        ):
            kinds: dict[int, str] = {}
            channels: dict[int, tuple[str, str]] = {}
            with suppress(Exception), file.open("rb") as stream:  # the damage is known, and is reported after
                for record in StreamReader(stream).records:
                    if isinstance(record, Schema):
                        kinds[record.id] = record.name
                    elif isinstance(record, Channel):
                        channels[record.id] = record.topic, kinds.get(record.schema_id, "")
                    elif isinstance(record, McapMessage):
                        topic, kind = channels[record.channel_id]
                        yield topic, kind, partial(deserialise, record.data, kind)

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            with AnyReader(self._files, default_typestore=STORE) as reader:
                yield reader
        except Exception as error:  # damage surfaces from sqlite, zstd, struct and others
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(f"{self.path}: the bag is damaged or cut short ({cause})") from None
