"""Reading ROS 1 and ROS 2 bags, without ROS."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rosbags.highlevel import AnyReader

from ..errors import InputError
from ..messages.types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, STORE, Message


class Bag:
    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        self.path, self._files = path, files
        with self._open() as reader:
            topics = {name: info for name, info in reader.topics.items() if info.msgcount}
        self.counts = {name: info.msgcount for name, info in topics.items()}
        self.infos = sorted(name for name, info in topics.items() if info.msgtype == CAMERA_INFO)
        images = {name for name, info in topics.items() if info.msgtype in (IMAGE, COMPRESSED_IMAGE)}
        self.images = sorted(images)
        self.cameras = [name for name in self.images if name.rpartition("/")[0] not in images]
        """The image topics, less the compressed copies of others."""

    def messages(self, topics: Sequence[str]) -> Iterator[tuple[str, Message]]:
        with self._open() as reader:
            connections = [connection for connection in reader.connections if connection.topic in topics]
            for connection, _, data in reader.messages(connections):
                yield connection.topic, reader.deserialize(data, connection.msgtype)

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

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            with AnyReader(self._files, default_typestore=STORE) as reader:
                yield reader
        except Exception as error:  # damage surfaces from sqlite, zstd, struct and others
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise InputError(f"{self.path}: the bag is damaged or cut short ({cause})") from None
