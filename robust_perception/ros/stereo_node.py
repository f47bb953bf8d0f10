"""The stereo node's task: pairs of images in, detections out."""

import time
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from ..arrays import Image
from ..frames import BadFrame, StereoFrame
from ..messages import frames
from ..messages.results import Unbuilt, stereo_messages
from ..messages.types import Message, stamp_of
from ..models.session import DEVICES
from ..report.stereo_picture import draw_stereo
from ..sources.decoders import PairDecoder
from ..sources.pairing import MAX_GAP_MS, Pairer
from ..stereo.perception import StereoPerception
from ..stereo.result import StereoResult
from ..stereo.rig import StereoRig
from .parameters import Parameters, Setting
from .task import Task


class StereoTask(Task[StereoFrame, StereoResult]):
    NAME, IMAGES, INFOS = "stereo", (frames.LEFT_IMAGE, frames.RIGHT_IMAGE), (frames.LEFT_INFO, frames.RIGHT_INFO)
    SETTINGS: ClassVar = {
        "device": Setting("auto", "Where the model runs", choices=DEVICES),
        "queue_size": Setting(2, "Frames that may wait", (1, 1000)),
        "max_gap_ms": Setting(MAX_GAP_MS, "Largest gap between the stamps of a pair", (0, 1000), live=True),
    }
    perception: StereoPerception

    def __init__(self, parameters: Parameters, say: Callable[[str], object]) -> None:
        super().__init__(parameters, say)
        self.decode = PairDecoder(self.calibration, parameters["rectify"])
        self.perception = StereoPerception(
            parameters["model"] or None, device=parameters["device"], threads=parameters["threads"] or None
        )
        self.device, self._range, self._counts = self.perception.device, 0.0, (0, 0)
        self._pairer: Pairer[Message] = Pairer()
        # The first run allocates memory, and would hold up the frames behind it.
        left, right = ([[720, 0, 620, tx], [0, 720, 180, 0], [0, 0, 1, 0]] for tx in (0, -380))
        image = np.zeros((375, 1242, 3), np.uint8)
        self.perception(image, image, StereoRig.from_projections(left, right))

    def group(self, view: int, message: Message) -> Sequence[Message] | None:
        self._pairer.max_gap_ms = self.parameters["max_gap_ms"]
        return self._pairer.add(view, stamp_of(message), message, time.monotonic_ns())

    def process(self, header: Message, frame: StereoFrame | BadFrame) -> tuple[StereoResult, Unbuilt]:
        result = self.perception.process(frame)
        if isinstance(frame, StereoFrame) and result.processed:
            usable = round(self.perception.usable_range(frame.rig, frame.left.shape[1]), 1)
            if usable != self._range:
                self._range = usable
                self.say(f"baseline {frame.rig.baseline:.3f} m: objects beyond {usable} m are untrusted")
        return result, stereo_messages(header, result)

    def draw(self, frame: StereoFrame, result: StereoResult) -> Image:
        return draw_stereo(frame, result)

    def explain_silence(self) -> str:
        return self._pairer.describe("the parameter max_gap_ms")

    def trouble(self) -> str:
        (pairs, unpaired), self._counts = self._counts, (self._pairer.pairs, self._pairer.unpaired)
        mostly_unpaired = self._pairer.unpaired - unpaired > max(self._pairer.pairs - pairs, 2)
        return self.explain_silence() if mostly_unpaired else ""

    def health(self) -> dict[str, object]:
        return {
            "unpaired": self._pairer.unpaired,
            "max_gap_ms": self.parameters["max_gap_ms"],
            "usable_range_m": self._range or "",
        }
