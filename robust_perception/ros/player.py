"""Publishing a source's frames as a camera would."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..messages.frames import STATIC_TRANSFORMS
from ..messages.types import IMAGE, Message
from .topics import Outlet

_LONGEST_PAUSE_SECONDS = 2.0
DISCOVERY_SECONDS = 3.3
"""Fast DDS announces every 3 s, and a node that has just started may not know its listeners until then."""


@contextmanager
def ros_node(name: str, arguments: Sequence[str] = ()) -> Iterator[Node]:
    try:
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
        node = Node(name)
    except RuntimeError as error:
        raise InputError(f"ROS did not start: {error}") from None
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


class Player:
    def __init__(self, node: Node, wait_seconds: float, settle_seconds: float = 0.5) -> None:
        """The first frame waits up to `wait_seconds` for a subscriber to each image topic, then `settle_seconds`."""
        self._node, self._wait_seconds, self._settle_seconds = node, wait_seconds, settle_seconds
        self._outlets: dict[str, Outlet] = {}

    def send(self, messages: dict[str, Message]) -> None:
        if not self._outlets:
            self._connect(messages)
        for topic, message in messages.items():
            if topic != STATIC_TRANSFORMS:
                self._outlets[topic].send(message)

    def play(self, frames: Iterable[tuple[int, dict[str, Message]]], rate: float) -> int:
        """Keep the spacing of the stamps, `rate` times as fast. Returns the number of frames."""
        count, previous_ns, due = 0, 0, 0.0
        for stamp_ns, messages in frames:
            if count:
                due += min(max(stamp_ns - previous_ns, 0) / 1e9, _LONGEST_PAUSE_SECONDS) / rate
                time.sleep(max(0.0, due - time.monotonic()))
            self.send(messages)
            # After a stall, carry on from now: catching up would be a burst that no camera sends.
            due = max(due, time.monotonic() - 0.02 * bool(count))
            count, previous_ns = count + 1, stamp_ns
        for outlet in self._outlets.values():
            outlet.flush(2)
        time.sleep(0.1 / rate)
        return count

    def _connect(self, messages: dict[str, Message]) -> None:
        for topic, message in messages.items():
            self._outlets[topic] = Outlet(self._node, topic, message.__msgtype__, latched=topic == STATIC_TRANSFORMS)
        self._outlets[STATIC_TRANSFORMS].send(messages[STATIC_TRANSFORMS])
        images = [topic for topic, message in messages.items() if message.__msgtype__ == IMAGE]
        deadline = time.monotonic() + self._wait_seconds
        while not all(self._outlets[topic].has_listeners for topic in images):
            if time.monotonic() > deadline:
                names = " and ".join(map(self._node.resolve_topic_name, images))
                self._node.get_logger().warning(f"nothing subscribes to {names}; playing anyway")
                return
            time.sleep(0.02)
        time.sleep(self._settle_seconds)
