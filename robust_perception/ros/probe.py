"""A node in its own process, fed one frame at a time: for the demo and the benchmarks."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import rclpy
from rclpy.node import Node

from ..errors import InputError
from ..frames import StereoFrame
from ..messages.detections import objects_from_markers
from ..messages.frames import frame_messages
from ..messages.types import DIAGNOSTICS, MARKERS, Message, stamp_of
from ..messages.verdicts import values_of, verdict_from_message
from ..stereo.result import StereoResult
from .player import Player, ros_node
from .topics import Inlet

_PATIENCE_SECONDS = 60.0


class Probe:
    def __init__(self, node: Node, process: "subprocess.Popen[bytes]", outputs: Mapping[str, str]) -> None:
        self._node, self._process, self._topics = node, process, list(outputs)
        self._player = Player(node, _PATIENCE_SECONDS)
        self._latest: dict[str, Message] = {}
        for topic, kind in outputs.items():
            Inlet(node, topic, kind, partial(self._latest.__setitem__, topic))

    def exchange(self, frame: StereoFrame) -> list[Message]:
        """Publish a stamped frame, and return the node's answer on each output topic."""
        assert frame.stamp_ns is not None
        self._latest.clear()
        self._player.send(frame_messages(frame, frame.stamp_ns))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while missing := [
            t for t in self._topics if t not in self._latest or stamp_of(self._latest[t]) != frame.stamp_ns
        ]:
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise InputError(f"the node gave nothing on {missing[0]} for frame {frame.name}")
            rclpy.spin_once(self._node, timeout_sec=0.1)
        return [self._latest[topic] for topic in self._topics]


@contextmanager
def probe(executable: str, outputs: Mapping[str, str]) -> Iterator[Probe]:
    """Start one of our nodes. `outputs` gives the type of each topic to wait for.

    It stays on this machine and in a namespace of its own, so that no robot mistakes it for a camera.
    """
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    arguments = ["--ros-args", "-r", f"__ns:=/probe_{os.getpid()}"]
    code = f"from {__package__}.executables import {executable}; {executable}()"
    with (
        ros_node("probe", arguments) as node,
        subprocess.Popen([sys.executable, "-c", code, *arguments]) as process,
    ):
        try:
            yield Probe(node, process, outputs)
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def stereo_over_ros() -> Iterator[Callable[[StereoFrame], StereoResult]]:
    with probe("stereo_node", {"stereo/verdict": DIAGNOSTICS, "stereo/markers": MARKERS}) as node:

        def process(frame: StereoFrame) -> StereoResult:
            verdict, markers = node.exchange(frame)
            objects = objects_from_markers(markers, frame.rig)
            return StereoResult(
                verdict_from_message(verdict), objects, objects, float(values_of(verdict)["latency_ms"])
            )

        yield process
