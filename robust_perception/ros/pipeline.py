"""A configured node's work: from the image topics, through its task, to the result topics."""

import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rclpy.node import Node

from ..errors import InputError
from ..frames import BadFrame, LaneFrame, StereoFrame
from ..messages.frames import STATIC_TRANSFORMS, frame_messages
from ..messages.images import image_message
from ..messages.results import Unbuilt, topic_types, with_verdict
from ..messages.types import COMPRESSED_IMAGE, IMAGE, Message, make_header, stamp_of
from ..runs.flight import FlightRecorder
from ..sources.pairing import Rewinds
from ..verdict import Verdict
from .health import SILENCE_SECONDS, Health
from .parameters import Parameters, Setting
from .task import Task
from .topics import CameraInfos, Inlet, Outlet, explain_absence
from .worker import Worker

TOLERANCES = "tolerances."


class _Job(NamedTuple):
    images: Sequence[Message]
    arrived: float


class Pipeline:
    def __init__(self, node: Node, parameters: Parameters, task: Task[Any, Any]) -> None:
        self._node, self._parameters, self.task, self._log = node, parameters, task, node.get_logger()
        self.health, self._rewinds = Health(), Rewinds()
        parameters.declare(
            {
                TOLERANCES + name: Setting(value, f"Largest trusted value of the check {name}", (0, 1e6), live=True)
                for name, value in task.perception.tolerances.items()
            }
        )
        self._outlets = {topic: Outlet(node, topic, kind, depth=100) for topic, kind in topic_types(task.NAME).items()}
        self._debug = Outlet(node, f"{task.NAME}/debug_image", IMAGE, depth=1)
        # From now on, and not only while active: many drivers send their CameraInfo once.
        self.infos = CameraInfos(node, task.INFOS if task.decode.needs_infos else ())
        self.images: list[Inlet] = []
        self._worker: Worker[_Job] | None = None
        self.recorder = None
        if folder := parameters["record_dir"]:
            window, complain = (parameters["record_seconds"], parameters["record_budget_mb"]), self._complain
            self.recorder = FlightRecorder(Path(folder).expanduser(), task.NAME, *window, complain)

    def start(self) -> None:
        self.health.restart()
        self._worker = Worker(self._work, self.health.drop, self._parameters["queue_size"])
        for view, topic in enumerate(self.task.IMAGES):
            self.images.append(inlet := Inlet(self._node, topic, IMAGE, partial(self._on_image, view)))
            # A message that cannot be read has no stamp to carry.
            inlet.on_damage = lambda error: self._refuse(make_header(0, ""), error, time.monotonic())

    def stop(self) -> None:
        while self.images:
            self.images.pop().close()
        if self._worker:
            self._worker.stop()
            self._worker = None

    def close(self) -> None:
        self.stop()
        if self.recorder:
            self.recorder.close()
        ends: list[Inlet | Outlet] = [*self.infos.inlets, *self._outlets.values(), self._debug]
        for end in ends:
            end.close()
        self._parameters.undeclare(TOLERANCES)

    def explain_silence(self) -> str:
        silent = [inlet.topic for inlet in self.images if time.monotonic() - inlet.heard > SILENCE_SECONDS / 2]
        if not silent:
            return self.task.explain_silence()
        return f"no images on {' and '.join(silent)}: {explain_absence(self._node, silent[0])}"

    def _on_image(self, view: int, message: Message) -> None:
        if view == 0 and self._rewinds(stamp_of(message)):
            self._log.info("the stamps went back in time, as when a bag loops; carrying on from there")
        if (images := self.task.group(view, message)) and self._worker:
            self._worker.submit(_Job(images, time.monotonic()))

    def _work(self, job: _Job) -> None:
        header, answered = job.images[0].header, False
        try:
            self._apply_tolerances()
            frame = self.task.decode("", job.images, self.infos.latest)
            result, messages = self.task.process(header, frame)
            self._answer(messages, result.verdict, job.arrived)
            answered = True
            if self.recorder:
                topic = f"{self.task.NAME}/verdict"
                recorded = self._replayable(frame, job.images) | {topic: messages[topic]()}
                self.recorder.add(recorded, not result.verdict.trusted)
            if self._debug.has_listeners and result.processed:
                self._debug.send(image_message(header, self.task.draw(frame, result)))
        except Exception as error:  # no frame may end the node, or pass without a verdict
            self._log.error(traceback.format_exc(), throttle_duration_sec=5)
            with suppress(Exception):  # publishing may be what failed
                if not answered:
                    self._refuse(header, InputError(f"internal error: {error!r}"), job.arrived)

    def _apply_tolerances(self) -> None:
        perception, factor = self.task.perception, self._parameters["tolerance"]
        perception.tolerances = {
            name: self._parameters[TOLERANCES + name] * (factor if name in perception.card.tolerances else 1)
            for name in perception.tolerances
        }

    def _answer(self, messages: Unbuilt, verdict: Verdict, arrived: float) -> None:
        for topic, build in messages.items():
            if self._outlets[topic].has_listeners:
                self._outlets[topic].send(build())
        self.health.add(verdict, arrived)
        if verdict.error is not None:
            self._log.error(verdict.message, throttle_duration_sec=5)

    def _refuse(self, header: Message, error: InputError, arrived: float) -> None:
        verdict = Verdict(error=error)
        self._answer(with_verdict(self.task.NAME, header, verdict, {}, {}), verdict, arrived)

    def _replayable(self, frame: StereoFrame | LaneFrame | BadFrame, images: Sequence[Message]) -> dict[str, Message]:
        """The images as they came or, if they came raw, rectified; with the calibration that was used."""
        if isinstance(frame, BadFrame):
            messages = {topic: info for topic, info in zip(self.task.INFOS, self.infos.heard, strict=False) if info}
        else:
            messages = frame_messages(frame, stamp_of(images[0]), images[0].header.frame_id)
            del messages[STATIC_TRANSFORMS]
        if isinstance(frame, BadFrame) or not self.task.decode.rectify:
            for topic, image in zip(self.task.IMAGES, images, strict=True):
                messages.pop(topic, None)
                messages[topic + "/compressed" * (image.__msgtype__ == COMPRESSED_IMAGE)] = image
        return messages

    def _complain(self, text: str) -> None:
        self._log.error(text, throttle_duration_sec=10)
