"""A node in its own process, fed one frame at a time: for the demo and the benchmarks."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import rclpy
from rclpy.node import Node

from ..errors import InputError
from ..frames import LaneFrame, StereoFrame
from ..lane.ground import LaneCamera
from ..lane.result import LaneResult
from ..messages.detections import objects_from_markers
from ..messages.frames import frame_messages
from ..messages.lanes import result_from_messages
from ..messages.types import DIAGNOSTICS, MARKERS, Message, stamp_of
from ..messages.verdicts import values_of, verdict_from_message
from ..stereo.result import StereoResult
from .player import Player, ros_node
from .topics import Inlet

_PATIENCE_SECONDS = 60.0


class Probe:
    def __init__(self, node: Node, process: "subprocess.Popen[bytes]", outputs: Mapping[str, str]) -> None:
        self._node, self.process, self._topics = node, process, list(outputs)
        self.player = Player(node, _PATIENCE_SECONDS)
        self._latest: dict[str, Message] = {}
        for topic, kind in outputs.items():
            Inlet(node, topic, kind, partial(self._latest.__setitem__, topic))

    def exchange(self, frame: StereoFrame | LaneFrame) -> list[Message]:
        """Publish a stamped frame, and return the node's answer on each output topic."""
        assert frame.stamp_ns is not None
        self._latest.clear()
        self.player.send(frame_messages(frame, frame.stamp_ns))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while missing := [
            t for t in self._topics if t not in self._latest or stamp_of(self._latest[t]) != frame.stamp_ns
        ]:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise InputError(f"the node gave nothing on {missing[0]} for frame {frame.name}")
            rclpy.spin_once(self._node, timeout_sec=0.1)
        return [self._latest[topic] for topic in self._topics]


def probe_node() -> AbstractContextManager[Node]:
    """It stays on this machine and in a namespace of its own, so that no robot mistakes it for a camera."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    return ros_node("probe", ["--ros-args", "-r", f"__ns:=/probe_{os.getpid()}"])


@contextmanager
def probe(node: Node, executable: str, outputs: Mapping[str, str], *parameters: str) -> Iterator[Probe]:
    """Start one of our nodes beside `node`. `outputs` gives the type of each topic to wait for."""
    code = f"from robust_perception.entry_points import {executable}; {executable}()"
    arguments = ["--ros-args", "-r", f"__ns:={node.get_namespace()}", *(part for p in parameters for part in ("-p", p))]
    with subprocess.Popen([sys.executable, "-c", code, *arguments]) as process:
        try:
            yield Probe(node, process, outputs)
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def stereo_over_ros(node: Node) -> Iterator[Callable[[StereoFrame], StereoResult]]:
    with probe(node, "stereo_node", {"stereo/verdict": DIAGNOSTICS, "stereo/markers": MARKERS}) as stereo:

        def process(frame: StereoFrame) -> StereoResult:
            verdict, markers = stereo.exchange(frame)
            objects, latency_ms = objects_from_markers(markers, frame.rig), float(values_of(verdict)["latency_ms"])
            return StereoResult(verdict_from_message(verdict), objects, objects, latency_ms)

        yield process


@contextmanager
def lane_over_ros(node: Node, camera: LaneCamera | None) -> Iterator[Callable[[LaneFrame], LaneResult]]:
    mount = {"camera_height": camera.height, "camera_pitch": camera.pitch} if camera else {}
    parameters = (f"{name}:={value}" for name, value in mount.items() if value is not None)
    with probe(node, "lane_node", {"lane/verdict": DIAGNOSTICS, "lane/affordances": DIAGNOSTICS}, *parameters) as lane:
        yield lambda frame: result_from_messages(*lane.exchange(frame))
