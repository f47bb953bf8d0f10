"""Writing a rosbag2 in MCAP."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from ..interrupts import uninterrupted
from ..messages.frames import STATIC_TRANSFORMS
from ..messages.types import STORE, Message

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """The bag comes into being with its first frame."""

    def __init__(self, path: Path) -> None:
        self.frames = 0
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, Connection] = {}

    def add(self, time_ns: int, messages: Mapping[str, Message]) -> None:
        """One frame's messages, by topic."""
        if not self.frames:
            self._writer.open()
        self.frames += 1
        for topic, message in messages.items():
            latched, kind = topic == STATIC_TRANSFORMS, message.__msgtype__
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(
                    "/" + topic.lstrip("/"), kind, typestore=STORE, offered_qos_profiles=[_LATCHED] * latched
                )
            elif latched:
                continue
            self._writer.write(self._connections[topic], time_ns, STORE.serialize_cdr(message, kind))

    def close(self) -> None:
        if self.frames:
            self._writer.close()


def write_bag(path: Path, frames: Iterable[tuple[int, dict[str, Message]]]) -> int:
    """Write each frame's messages at its stamp, and return the number of frames.

    The bag is closed properly even if the frames end in an error.
    """
    with closing(BagWriter(path)) as bag:
        for frame in frames:
            with uninterrupted():
                bag.add(*frame)
    return bag.frames
