"""Publishing and subscribing with serialised messages."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ..errors import CalibrationError, InputError
from ..messages.types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, Message, deserialise, serialise
from ..sources.topic_names import without_copies

_DEPTH, _MAX_LISTED = 10, 12
_PATIENCE_SECONDS = 2.0
"""After this much silence, try the topic's other form, raw or compressed."""
_INFO_GRACE_SECONDS = 0.3


def ros_type(kind: str) -> Any:
    package, _, name = kind.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), name)


class Outlet:
    """A publisher. Where the message's package is not installed, it says so once and sends nothing."""

    def __init__(self, node: Node, topic: str, kind: str, *, latched: bool = False, depth: int = _DEPTH) -> None:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        self._node = node
        self._publisher: Publisher | None = None
        try:
            self._publisher = node.create_publisher(
                ros_type(kind), topic, QoSProfile(depth=depth, durability=durability)
            )
        except ImportError:
            package = kind.partition("/")[0]
            node.get_logger().warning(f"{package} is not installed, so its topics are not published", once=True)

    @property
    def has_listeners(self) -> bool:
        return self._publisher is not None and self._publisher.get_subscription_count() > 0

    def send(self, message: Message) -> None:
        if self._publisher is not None:
            self._publisher.publish(serialise(message))

    def close(self) -> None:
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)

    def flush(self, seconds: float) -> None:
        """Wait until reliable subscribers have everything."""
        if self._publisher is not None:
            self._publisher.wait_for_all_acked(Duration(seconds=seconds))


class Inlet:
    """A subscription that follows its publishers: reliable or not, latched or not, raw or compressed."""

    def __init__(self, node: Node, topic: str, kind: str, receive: Callable[[Message], None]) -> None:
        self._node, self._kind, self._receive = node, kind, receive
        self.topic: str = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self._reported = self._skipped = 0
        self.on_damage: Callable[[InputError], None] = lambda error: node.get_logger().error(str(error))
        self.heard = -math.inf
        """When the last message came, on the monotonic clock."""
        self._subscribe(self.topic, kind, True, False)

    @property
    def lost(self) -> int:
        """Messages that never came. DDS reports those lost on the way, but not those that overflowed its queue."""
        return max(self._reported, self._skipped)

    @property
    def reliability(self) -> str:
        return "reliable" if self._setting[2] else "best-effort"

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def follow_publishers(self) -> None:
        """Call this often: a mismatch of QoS is otherwise silent."""
        choices = [(self.topic, self._kind)]
        if self._kind == IMAGE:
            choices += [(self.topic, COMPRESSED_IMAGE), (f"{self.topic}/compressed", COMPRESSED_IMAGE)]
        settings = []
        for topic, kind in choices:
            if offers := [
                p.qos_profile for p in self._node.get_publishers_info_by_topic(topic) if p.topic_type == kind
            ]:
                reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
                latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
                settings.append((topic, kind, reliable, latched and kind == CAMERA_INFO))
        if settings and self._setting not in settings:
            self._subscribe(*settings[0])
        elif len(settings) > 1 and time.monotonic() - max(self.heard, self._since) > _PATIENCE_SECONDS:
            self._subscribe(*next(setting for setting in settings if setting != self._setting))

    def _subscribe(self, topic: str, kind: str, reliable: bool, latched: bool) -> None:
        self._setting, self._since = (topic, kind, reliable, latched), time.monotonic()
        self._number = self._highest = 0
        if self._subscription is not None:
            self.close()
        qos = QoSProfile(
            depth=_DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        events = SubscriptionEventCallbacks(message_lost=self._on_lost, use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            ros_type(kind), topic, partial(self._on_data, kind), qos, raw=True, event_callbacks=events
        )

    def _on_lost(self, event: Any) -> None:
        self._reported += event.total_count_change

    def _count_skipped(self, number: int) -> None:
        """Each publisher numbers its own messages, so a step back is a new one, and a return to the old no gap."""
        before = self._highest if number > self._highest else self._number
        self._skipped += max(number - before - 1, 0) if before else 0
        self._number, self._highest = number, max(number, self._highest)

    def _on_data(self, kind: str, data: bytes, info: dict[str, Any]) -> None:
        self.heard = time.monotonic()
        self._count_skipped(info.get("publication_sequence_number") or 0)
        try:
            message = deserialise(data, kind)
        except InputError as error:
            self.on_damage(InputError(f"{self.topic}: {error}"))
        else:
            self._receive(message)


def image_topics(node: Node, kinds: Sequence[str] = (IMAGE, COMPRESSED_IMAGE)) -> list[str]:
    """Those that something publishes, less compressed copies and our own debug images."""
    names = [name for name, types in node.get_topic_names_and_types() if set(types) & set(kinds)]
    return without_copies(sorted(n for n in names if node.count_publishers(n) and not n.endswith("/debug_image")))


def explain_absence(node: Node, topic: str, kind: str = IMAGE) -> str:
    """Why nothing may be coming on a topic."""
    kinds = (IMAGE, COMPRESSED_IMAGE) if kind == IMAGE else (kind,)
    offers = [offer for name in (topic, f"{topic}/compressed") for offer in node.get_publishers_info_by_topic(name)]
    if any(offer.topic_type in kinds for offer in offers):
        return f"{topic} has a publisher, but nothing comes from it"
    if offers:
        return f"{topic} carries {offers[0].topic_type}, not {kind}"
    others = ", ".join(image_topics(node, kinds)[:_MAX_LISTED])
    return f"nothing publishes {topic}" + (f"; there is {others}" if others else "")


class CameraInfos:
    """The latest CameraInfo on each topic, however old: many drivers send it only once."""

    def __init__(self, node: Node, topics: Sequence[str]) -> None:
        self.heard: list[Message | None] = [None] * len(topics)
        self.inlets = [
            Inlet(node, topic, CAMERA_INFO, partial(self.heard.__setitem__, index))
            for index, topic in enumerate(topics)
        ]
        self._grace = _INFO_GRACE_SECONDS

    def latest(self) -> list[Message]:
        """The first call waits a moment, since the first images may overtake their CameraInfo."""
        deadline, self._grace = time.monotonic() + self._grace, 0
        while silent := [inlet.topic for inlet, info in zip(self.inlets, self.heard, strict=True) if info is None]:
            if time.monotonic() >= deadline:
                topics = " and ".join(silent)
                raise CalibrationError(f"no CameraInfo on {topics}; publish it, or set the parameter calibration")
            time.sleep(0.005)
        return list(self.heard)
