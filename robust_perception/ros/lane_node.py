"""The lane node: topics around `LanePerception`."""

import math
from pathlib import Path

import numpy as np

from ..errors import CalibrationError, InputError
from ..frames import BadFrame, LaneFrame
from ..lane.ground import LaneCamera, Mount
from ..lane.perception import LanePerception
from ..lane.strip import HEIGHT, WIDTH
from ..messages import frames
from ..messages.cameras import GROUND_FRAME, lane_camera_from_info
from ..messages.images import image_message
from ..messages.lanes import affordances_message, lane_markers, path_message
from ..messages.types import DIAGNOSTICS, IMAGE, MARKERS, PATH, Message, stamp_of
from ..report.lane_picture import draw_lane
from ..sources.calibration import read_lane_camera
from .node import PerceptionNode
from .topics import CameraInfos, Inlet


class LaneNode(PerceptionNode[Message]):
    def __init__(self) -> None:
        super().__init__("lane", queue_size=4)
        if self.device not in ("auto", "cpu"):
            raise InputError(f"the lane's bounds are proven for the CPU only, so device cannot be {self.device}")
        epsilon = self.parameter("epsilon", 1.0, "Grey levels within which the bounds hold", (0, 255))
        height = self.parameter("camera_height", 0.0, "Metres above the road; 0 for pixels only", (0, 10))
        pitch = self.parameter("camera_pitch", math.nan, "Radians below level; NaN to take it from the lane")
        self._ground_frame = self.parameter("ground_frame", GROUND_FRAME, "The path's frame, below the camera")
        self._perception = LanePerception(self.model, epsilon=epsilon, threads=self.threads)
        self._perception(np.zeros((HEIGHT, WIDTH, 3), np.uint8))  # the first run is slow

        self._mount = Mount(height, None if math.isnan(pitch) else pitch) if height else None
        if self.calibration and not self._mount:
            raise CalibrationError("metres need the parameter camera_height as well as calibration")
        self._file_camera = (
            read_lane_camera(Path(self.calibration), self._mount) if self.calibration and self._mount else None
        )
        self._infos = CameraInfos(self.ros, [frames.INFO] if self._mount and not self._file_camera else [])
        self._send_affordances = self.result_outlet("affordances", DIAGNOSTICS)
        self._send_path = self.result_outlet("path", PATH)
        self._send_markers = self.result_outlet("markers", MARKERS)
        images = Inlet(self.ros, frames.IMAGE_TOPIC, IMAGE, lambda message: self.submit(message.header, message))
        self.start(self._infos.inlets, [images], self._perception.card, "cpu")
        if not self._mount:
            self.log.info("camera_height is not set, so there are no metres and no path")

    def process(self, header: Message, job: Message) -> None:
        frame: LaneFrame | BadFrame
        try:
            frame = frames.lane_frame_from_message("", job, self._camera())
        except InputError as error:
            frame = BadFrame("", stamp_of(job), error)
        result = self._perception.process(frame)
        trusted = result.verdict.trusted
        if result.processed:
            self._send_affordances(lambda: affordances_message(header, result), trusted)
            if result.path:
                self._send_path(lambda: path_message(header, result, self._ground_frame), trusted)
            self._send_markers(lambda: lane_markers(header, result, self._ground_frame), trusted)
        self.send_verdict(header, result.verdict, {"latency_ms": result.latency_ms})
        if isinstance(frame, LaneFrame) and self.debug.has_listeners:
            self.debug.send(image_message(header, draw_lane(frame, result)))

    def _camera(self) -> LaneCamera | None:
        if self._mount is None or self._file_camera:
            return self._file_camera
        return lane_camera_from_info(self._infos.latest()[0], self._mount)
