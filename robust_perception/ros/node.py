"""What every perception node does: parameters, a worker thread, verdicts and health."""

import shlex
import signal
import sys
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..messages import verdicts
from ..messages.types import DIAGNOSTICS, IMAGE, Message, make_header
from ..models.card import Card
from ..verdict import Verdict
from .environment import PROFILE_VARIABLE, config_file
from .topics import Inlet, Outlet

Job = TypeVar("Job")
Value = TypeVar("Value", str, int, float)

_SILENCE_SECONDS = 2.0


class PerceptionNode(ABC, Generic[Job]):
    """Messages arrive on the executor's thread, and frames are processed on another.

    When frames come faster than that, the oldest waiting ones are dropped and counted.
    """

    def __init__(self, task: str, queue_size: int) -> None:
        self.ros, self._task = Node(f"{task}_node"), task
        self.log = self.ros.get_logger()
        self.model = self.parameter("model", "", "Model file; empty for the shipped one") or None
        self.calibration = self.parameter("calibration", "", "Calibration file, in place of CameraInfo")
        self.device = self.parameter("device", "auto", "auto, cpu or cuda")
        self.threads = (
            self.parameter("threads", 0, "Threads for inference; 0 for one per core, up to 4", (0, 256)) or None
        )
        self._waiting: deque[tuple[Message, Job]] = deque(
            maxlen=self.parameter("queue_size", queue_size, "Frames that may wait", (1, 1000))
        )
        self._inlets: list[Inlet] = []
        self._images: list[Inlet] = []
        self.debug = Outlet(self.ros, f"{task}/debug_image", IMAGE, depth=1)
        self._verdicts = Outlet(self.ros, f"{task}/verdict", DIAGNOSTICS, depth=100)
        self._health = Outlet(self.ros, "/diagnostics", DIAGNOSTICS)
        self._wake, self._stopping = threading.Condition(), False
        self._frames = self._flagged = self._dropped = 0
        self._latest, self._last_verdict = Verdict(), time.monotonic()

    @abstractmethod
    def process(self, header: Message, job: Job) -> None:
        """Publish the frame's results and its verdict."""

    def explain_silence(self) -> str:
        """Why no frame has come out lately, if that is known."""
        silent = [inlet.topic for inlet in self._images if time.monotonic() - inlet.heard > _SILENCE_SECONDS / 2]
        return f"no images on {' and '.join(silent)}" if silent else ""

    def health(self) -> dict[str, object]:
        """More values for /diagnostics."""
        return {}

    def start(self, infos: list[Inlet], images: list[Inlet], card: Card, device: str) -> None:
        self._inlets, self._images, self.device = infos + images, images, device
        for inlet in images:  # a message that cannot be read has no stamp to carry
            inlet.on_damage = lambda error: self.send_verdict(make_header(0, ""), Verdict(error=error), {})
        self.log.info(f"ready on {device}, for {' and '.join(inlet.topic for inlet in images)}")
        if card.calibration is None:
            self.log.warning("the model is not calibrated, so every frame is flagged; run `calibrate` on it")

    def parameter(
        self, name: str, default: Value, description: str, limits: tuple[float, float] | None = None
    ) -> Value:
        """Declare a parameter and return its value. A whole number will do for a float."""
        constraints = f"from {limits[0]} to {limits[1]}" if limits else ""
        descriptor = ParameterDescriptor(
            description=description, additional_constraints=constraints, read_only=True, dynamic_typing=True
        )
        value = self.ros.declare_parameter(name, default, descriptor).value
        fits = type(value) is type(default) or (type(value) is int and isinstance(default, float))
        if not fits or (limits and not limits[0] <= value <= limits[1]):
            raise InputError(f"the parameter {name} is {value!r}; it must be a {type(default).__name__} {constraints}")
        return type(default)(value)

    def result_outlet(self, name: str, kind: str) -> Callable[[Callable[[], Message], bool], None]:
        """Sends a result on its topic and, if its frame is trusted, on the `trusted` topic beside it."""
        every, trusted = (Outlet(self.ros, f"{self._task}/{name}{suffix}", kind) for suffix in ("", "/trusted"))

        def send(build: Callable[[], Message], is_trusted: bool) -> None:
            if outlets := [outlet for outlet in [trusted] * is_trusted + [every] if outlet.has_listeners]:
                message = build()
                for outlet in outlets:
                    outlet.send(message)

        return send

    def submit(self, header: Message, job: Job) -> None:
        with self._wake:
            self._dropped += len(self._waiting) == self._waiting.maxlen
            self._waiting.append((header, job))
            self._wake.notify()

    def send_verdict(self, header: Message, verdict: Verdict, extra: Mapping[str, object]) -> None:
        self._verdicts.send(verdicts.verdict_message(header, f"{self._task}/verdict", verdict, extra))
        self._frames, self._flagged = self._frames + 1, self._flagged + (not verdict.trusted)
        self._latest, self._last_verdict = verdict, time.monotonic()
        if verdict.error is not None:
            self.log.error(verdict.message, throttle_duration_sec=5)

    def spin(self, stop: threading.Event) -> None:
        for name in self.ros._parameter_overrides.keys() - self.ros._parameters.keys():
            self.log.warning(f"there is no parameter {name}; it is ignored")
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may never advance
        self.ros.create_timer(0.1, self._follow_publishers, clock=steady)
        self.ros.create_timer(1.0, self._report_health, clock=steady)
        worker, executor = threading.Thread(target=self._work), SingleThreadedExecutor()
        executor.add_node(self.ros)
        worker.start()
        try:
            while not stop.is_set():
                executor.spin_once()
        finally:
            with self._wake:
                self._stopping = True
                self._wake.notify()
            worker.join()
            executor.shutdown()
            self.ros.destroy_node()

    def _work(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                header, job = self._waiting.popleft()
            try:
                self.process(header, job)
            except Exception as error:  # no frame may end the node, or pass without a verdict
                self.log.error(traceback.format_exc(), throttle_duration_sec=5)
                self.send_verdict(header, Verdict(error=InputError(f"internal error: {error!r}")), {})

    def _follow_publishers(self) -> None:
        for inlet in self._inlets:
            inlet.follow_publishers()

    def _report_health(self) -> None:
        level, text = verdicts.OK if self._latest.trusted else verdicts.WARN, self._latest.message
        if time.monotonic() - self._last_verdict > _SILENCE_SECONDS:
            level, text = verdicts.STALE if self._frames else verdicts.WARN, self.explain_silence()
            self.log.warning(text, throttle_duration_sec=10)
        elif not self._frames:
            level, text = verdicts.WARN, "waiting for the first frame"
        values = {
            "frames": self._frames,
            "flagged": self._flagged,
            "dropped": self._dropped,
            "device": self.device,
            **self.health(),
        }
        values["lost"] = lost = sum(inlet.lost for inlet in self._images)
        if lost or self._dropped:
            self.log.warning(
                f"{lost} images were lost and {self._dropped} frames dropped. Unless the camera is faster than this "
                "node, Fast DDS is delivering them in bursts; run this in the publisher's shell first: "
                f"export {PROFILE_VARIABLE}={shlex.quote(str(config_file('fastdds.xml')))}",
                once=True,
            )
        header = make_header(self.ros.get_clock().now().nanoseconds, "")
        self._health.send(verdicts.status_message(header, self.ros.get_fully_qualified_name(), level, text, values))


def run_node(make: Callable[[], PerceptionNode[Job]]) -> None:
    """Run until SIGINT or SIGTERM. A node that cannot start says why, and exits with 1."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make()
    except (
        InputError,
        ParameterException,
        RuntimeError,
    ) as error:  # rclpy's complaints about arguments are RuntimeErrors
        sys.exit(f"error: {' '.join(str(error).split())}")
    node.spin(stop)
    rclpy.shutdown()
