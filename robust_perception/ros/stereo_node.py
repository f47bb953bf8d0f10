"""The stereo node: topics around `StereoPerception`."""

from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..frames import BadFrame, StereoFrame
from ..messages import frames
from ..messages.cameras import rig_from_infos
from ..messages.detections import detections_message, object_markers
from ..messages.images import image_message
from ..messages.types import DETECTIONS, IMAGE, MARKERS, Message, stamp_of
from ..report.stereo_picture import draw_stereo
from ..sources.calibration import read_rig
from ..sources.pairing import MAX_GAP_MS, Pairer
from ..stereo.perception import StereoPerception
from ..stereo.rig import StereoRig
from .node import PerceptionNode
from .topics import CameraInfos, Inlet

Pair = tuple[Message, Message]


class StereoNode(PerceptionNode[Pair]):
    def __init__(self) -> None:
        super().__init__("stereo", queue_size=2)
        gap = self.parameter("max_gap_ms", MAX_GAP_MS, "Largest gap between the stamps of a pair", (0, 1000))
        self._file_rig = read_rig(Path(self.calibration)) if self.calibration else None
        self._perception = StereoPerception(self.model, device=self.device, threads=self.threads)
        self._warm_up()
        self._pairer: Pairer[Message] = Pairer(gap)
        self._range: float | None = None

        self._send_detections = self.result_outlet("detections", DETECTIONS)
        self._send_markers = self.result_outlet("markers", MARKERS)
        self._infos = CameraInfos(self.ros, [] if self._file_rig else [frames.LEFT_INFO, frames.RIGHT_INFO])
        topics = frames.LEFT_IMAGE, frames.RIGHT_IMAGE
        images = [Inlet(self.ros, topic, IMAGE, partial(self._on_image, side)) for side, topic in enumerate(topics)]
        self.start(self._infos.inlets, images, self._perception.card, self._perception.device)

    def process(self, header: Message, job: Pair) -> None:
        frame: StereoFrame | BadFrame
        try:
            frame = frames.frame_from_messages("", *job, self._file_rig or rig_from_infos(*self._infos.latest()))
        except InputError as error:
            frame = BadFrame("", stamp_of(job[0]), error)
        result = self._perception.process(frame)
        trusted = result.verdict.trusted
        if result.processed:
            self._send_detections(lambda: detections_message(header, result.objects), trusted)
            self._send_markers(lambda: object_markers(header, result.objects), trusted)
        doubted = ",".join(str(index) for index, item in enumerate(result.objects) if not item.trusted)
        self.send_verdict(header, result.verdict, {"latency_ms": result.latency_ms, "untrusted_objects": doubted})
        if isinstance(frame, StereoFrame) and result.processed:
            usable = round(self._perception.usable_range(frame.rig, frame.left.shape[1]), 1)
            if usable != self._range:
                self._range = usable
                self.log.info(f"baseline {frame.rig.baseline:.3f} m: objects beyond {usable} m are untrusted")
            if self.debug.has_listeners:
                self.debug.send(image_message(header, draw_stereo(frame, result)))

    def explain_silence(self) -> str:
        return super().explain_silence() or self._pairer.describe("the parameter max_gap_ms")

    def health(self) -> dict[str, object]:
        return {"unpaired": self._pairer.unpaired, "usable_range_m": self._range or ""}

    def _on_image(self, side: int, message: Message) -> None:
        restarts = self._pairer.restarts
        if pair := self._pairer.add(side, stamp_of(message), message):
            self.submit(pair[0].header, pair)
        if self._pairer.restarts > restarts:
            self.log.info("the stamps went back in time, as when a bag loops; pairing starts afresh")

    def _warm_up(self) -> None:
        """The first run allocates memory, and would hold up the frames behind it."""
        left, right = ([[720, 0, 620, tx], [0, 720, 180, 0], [0, 0, 1, 0]] for tx in (0, -380))
        image = np.zeros((375, 1242, 3), np.uint8)
        self._perception(image, image, StereoRig.from_projections(left, right))
