"""Listening to a running system for `doctor`. Nothing is published."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

import rclpy
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

from ..doctor.cameras import Camera, Heard, check_camera
from ..doctor.findings import Finding
from ..messages.types import CAMERA_INFO, DIAGNOSTICS, IMAGE, Message, stamp_of
from ..messages.verdicts import OK, WARN
from ..sources.topic_names import best_pair, info_beside, stereo_pairs
from .node import HEALTH, TASK_KEY
from .player import DISCOVERY_SECONDS, ros_node
from .topics import Inlet, explain_absence, image_topics


def inspect_system(seconds: float, arguments: Sequence[str]) -> Iterator[Finding]:
    """Our nodes and their cameras or, where none runs, the stereo pair that one could read."""
    with ros_node("doctor", arguments) as node:
        statuses: dict[str, Message] = {}

        def note(message: Message) -> None:
            statuses.update({s.name: s for s in message.status if TASK_KEY in _values(s)})

        inlets = [Inlet(node, HEALTH, DIAGNOSTICS, note)]
        _spin(node, inlets, DISCOVERY_SECONDS)
        cameras = {name: _camera_of(status) for name, status in statuses.items()} or _unread_camera(node)
        if not statuses:
            topics = ", ".join(image_topics(node)) or "none"
            yield Finding("ok", "running system", f"neither node is running; topics with images: {topics}")
        heard = [(one, IMAGE) for camera in cameras.values() for one in camera.images]
        heard += [(one, CAMERA_INFO) for camera in cameras.values() for one in camera.infos]
        inlets += [Inlet(node, one.topic, kind, partial(_hear, one)) for one, kind in heard]
        _spin(node, inlets, seconds if heard else 0)
        for (one, kind), inlet in zip(heard, inlets[1:], strict=True):
            one.lost, one.qos, one.absence = inlet.lost, inlet.reliability, explain_absence(node, one.topic, kind)
        for name, camera in cameras.items():
            if name in statuses:
                yield _node_finding(statuses[name])
                yield from _check_listeners(node, name)
                has_run = _values(statuses[name]).get("frames", "0") != "0"
                camera.node_is_calibrated = has_run and "no CameraInfo" not in statuses[name].message
            yield from check_camera(camera)


def _values(status: Message) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}


def _camera_of(status: Message) -> Camera:
    values = _values(status)
    images, infos = ([Heard(topic) for topic in values.get(key, "").split()] for key in ("images", "camera_infos"))
    return Camera(images, infos, values.get("rectify") == "True", float(values.get("max_gap_ms", 0)))


def _unread_camera(node: Node) -> dict[str, Camera]:
    pair = best_pair(stereo_pairs(image_topics(node)))
    return {"": Camera([Heard(topic) for topic in pair], [Heard(info_beside(topic)) for topic in pair])} if pair else {}


def _hear(heard: Heard, message: Message) -> None:
    heard.latest = message
    heard.stamps_ns.append(stamp_of(message))
    heard.arrivals.append(time.monotonic())


def _spin(node: Node, inlets: Sequence[Inlet], seconds: float) -> None:
    deadline, followed = time.monotonic() + seconds, 0.0
    while (now := time.monotonic()) < deadline:
        if now - followed > 0.1:
            followed = now
            for inlet in inlets:
                inlet.follow_publishers()
        rclpy.spin_once(node, timeout_sec=0.05)


def _node_finding(status: Message) -> Finding:
    values = _values(status)
    if status.level == OK or (status.level == WARN and values.get("rate_hz", "0.0") != "0.0"):
        text = "{rate_hz} Hz on {device}, {latency_ms} ms; of {frames} frames {flagged} flagged, and {dropped} dropped"
        if int(values["dropped"]) > 0.1 * int(values["frames"]):
            return Finding("warning", status.name, text.format(**values), "lower the camera's rate or size")
        return Finding("ok", status.name, text.format(**values))
    cure = "see its topics below; if they are sound, docs/stereo.md and docs/lane.md explain each check"
    return Finding("problem", status.name, status.message, cure if values["state"] == "active" else "or set autostart")


def _check_listeners(node: Node, name: str) -> Iterator[Finding]:
    """The nodes follow their publishers' QoS, but a subscriber to their results must fit theirs."""
    for topic, _ in node.get_topic_names_and_types():
        for offer in node.get_publishers_info_by_topic(topic):
            if f"{offer.node_namespace.rstrip('/')}/{offer.node_name}" == name:
                for listener in node.get_subscriptions_info_by_topic(topic):
                    verdict, reason = qos_check_compatible(offer.qos_profile, listener.qos_profile)
                    if verdict == QoSCompatibility.ERROR:
                        text = f"{listener.node_name} gets nothing, as its QoS does not fit: {reason}"
                        yield Finding("problem", topic, text, "subscribe with the default QoS, or best-effort")
