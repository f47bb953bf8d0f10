"""Writing a rosbag2 in MCAP."""

from collections.abc import Iterable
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


def write_bag(path: Path, frames: Iterable[tuple[int, dict[str, Message]]]) -> int:
    """Write each frame's messages, by topic, at its stamp. Returns the number of frames.

    The bag is closed properly even if the frames end in an error.
    """
    connections: dict[str, Connection] = {}
    writer, count = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP), 0
    try:
        for stamp_ns, messages in frames:
            if not count:
                writer.open()
            count += 1
            for topic, message in messages.items():
                latched, kind = topic == STATIC_TRANSFORMS, message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        "/" + topic.lstrip("/"),
                        kind,
                        typestore=STORE,
                        offered_qos_profiles=[_LATCHED] * latched,
                    )
                elif latched:
                    continue
                writer.write(connections[topic], stamp_ns, STORE.serialize_cdr(message, kind))
    finally:
        if count:
            writer.close()
    return count
