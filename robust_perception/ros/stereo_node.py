"""The stereo node: topics around `StereoPerception`."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import CalibrationError, InputError
from ..frames import StereoFrame
from ..messages import frames
from ..messages.cameras import rig_from_infos
from ..messages.detections import detections_message, object_markers
from ..messages.images import image_message
from ..messages.types import CAMERA_INFO, DETECTIONS, IMAGE, MARKERS, Message, stamp_of
from ..report.stereo_picture import draw_stereo
from ..sources.calibration import read_rig
from ..sources.pairing import MAX_GAP_MS, Pairer
from ..stereo.perception import StereoPerception
from ..stereo.rig import StereoRig
from .node import PerceptionNode
from .topics import Inlet, Outlet

Pair = tuple[Message, Message]
_INFO_GRACE_SECONDS = 0.3


class StereoNode(PerceptionNode[Pair]):
    def __init__(self) -> None:
        super().__init__("stereo")
        calibration = self.parameter("calibration", "", "KITTI or ROS calibration file, in place of CameraInfo")
        gap = self.parameter("max_gap_ms", MAX_GAP_MS, "Largest gap between the stamps of a pair", (0, 1000))
        self._file_rig = read_rig(Path(calibration).expanduser()) if calibration else None
        self._perception = StereoPerception(self.model, device=self.device, threads=self.threads)
        self._warm_up()
        self._pairer: Pairer[Message] = Pairer(gap)
        self._infos: list[Message | None] = [None, None]
        self._heard = [0.0, 0.0]
        self._range: float | None = None
        self._waited_for_infos = False

        self._send_detections = self.result_outlet("detections", DETECTIONS)
        self._send_markers = self.result_outlet("markers", MARKERS)
        self._debug = Outlet(self.ros, "stereo/debug_image", IMAGE, depth=1)
        if self._file_rig is None:
            for side, topic in enumerate((frames.LEFT_INFO, frames.RIGHT_INFO)):
                self.inlets.append(Inlet(self.ros, topic, CAMERA_INFO, partial(self._infos.__setitem__, side)))
        for side, topic in enumerate((frames.LEFT_IMAGE, frames.RIGHT_IMAGE)):
            self.inlets.append(Inlet(self.ros, topic, IMAGE, partial(self._on_image, side)))
        self.log.info(f"ready on {self._perception.device}, for {self.inlets[-2].topic} and {self.inlets[-1].topic}")
        if self._perception.card.calibration is None:
            self.log.warning("the model is not calibrated, so every frame is flagged; run `calibrate stereo`")

    def process(self, header: Message, job: Pair) -> None:
        frame = frames.frame_from_messages("", *job, self._rig())
        result = self._perception.process(frame)
        trusted = result.verdict.trusted
        if result.processed:
            self._send_detections(detections_message(header, result.objects), trusted)
            self._send_markers(object_markers(header, result.objects), trusted)
        doubted = ",".join(str(index) for index, item in enumerate(result.objects) if not item.trusted)
        self.send_verdict(header, result.verdict, {"latency_ms": result.latency_ms, "untrusted_objects": doubted})
        if isinstance(frame, StereoFrame) and result.processed:
            usable = round(self._perception.usable_range(frame.rig, frame.left.shape[1]), 1)
            if usable != self._range:
                self._range = usable
                self.log.info(f"baseline {frame.rig.baseline:.3f} m: objects beyond {usable} m are untrusted")
            if self._debug.has_listeners:
                self._debug.send(image_message(header, draw_stereo(frame, result)))

    def explain_silence(self) -> str:
        silent = [
            i.topic for i, heard in zip(self.inlets[-2:], self._heard, strict=True) if time.monotonic() - heard > 1.5
        ]
        return f"no images on {' and '.join(silent)}" if silent else self._pairer.describe("the parameter max_gap_ms")

    def health(self) -> dict[str, object]:
        return {
            "unpaired": self._pairer.unpaired,
            "device": self._perception.device,
            "usable_range_m": self._range or "",
        }

    def _on_image(self, side: int, message: Message) -> None:
        self._heard[side], restarts = time.monotonic(), self._pairer.restarts
        if pair := self._pairer.add(side, stamp_of(message), message):
            self.submit(pair[0].header, pair)
        if self._pairer.restarts > restarts:
            self.log.info("the stamps went back in time, as when a bag loops; pairing starts afresh")

    def _rig(self) -> StereoRig | InputError:
        if self._file_rig:
            return self._file_rig
        # The first images may overtake their CameraInfo.
        deadline = time.monotonic() + _INFO_GRACE_SECONDS * (not self._waited_for_infos)
        self._waited_for_infos = True
        while None in self._infos and time.monotonic() < deadline:
            time.sleep(0.005)
        if silent := [inlet.topic for inlet, info in zip(self.inlets, self._infos, strict=False) if info is None]:
            return CalibrationError(
                f"no CameraInfo on {' and '.join(silent)}; publish it, or set the parameter calibration"
            )
        try:
            return rig_from_infos(*self._infos)
        except CalibrationError as error:
            return error

    def _warm_up(self) -> None:
        """The first run allocates memory, and would hold up the frames behind it."""
        left, right = ([[720, 0, 620, tx], [0, 720, 180, 0], [0, 0, 1, 0]] for tx in (0, -380))
        image = np.zeros((375, 1242, 3), np.uint8)
        self._perception(image, image, StereoRig.from_projections(left, right))
