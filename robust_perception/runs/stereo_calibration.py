"""Setting a stereo model's tolerances from a source of clean pairs."""

from collections.abc import Iterable

from ..calibration import Calibrator
from ..errors import InputError
from ..frames import BadFrame, StereoFrame
from ..sources.base import Source
from ..sources.kitti import KittiFolder
from ..stereo.card import StereoCard
from ..stereo.checks import CALIBRATED, FLOORS
from ..stereo.perception import StereoPerception


class StereoCalibration:
    """Frames of the drives that the model was trained on only scale the checks."""

    def __init__(self, perception: StereoPerception, source: Source[StereoFrame], false_alarms: float) -> None:
        self._perception, self._calibrator = perception, Calibrator(CALIBRATED, false_alarms, FLOORS)
        self._seen = set()
        if isinstance(source, KittiFolder):
            self._seen = {e.name for e in source.entries if source.drive(e) in perception.card.training_drives}

    def add(self, frame: StereoFrame) -> InputError | None:
        """Returns why the frame could not be processed."""
        if not self._calibrator.wants(frame.stamp_ns):
            return None
        verdict = self._perception.process(frame).verdict
        self._calibrator.add(frame.left, verdict, scale_only=frame.name in self._seen)
        return verdict.error

    def scale_from(self, frames: Iterable[StereoFrame | BadFrame]) -> None:
        for frame in frames:
            if isinstance(frame, StereoFrame):
                self._calibrator.add(frame.left, self._perception.process(frame).verdict, scale_only=True)

    def calibrated(self, card: StereoCard, source_name: str) -> StereoCard:
        return self._calibrator.calibrated(card, source_name)
