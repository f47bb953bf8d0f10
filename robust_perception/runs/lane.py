"""Recording lane results."""

from functools import partial
from typing import Any

from ..frames import BadFrame, LaneFrame
from ..lane import checks
from ..lane.result import LaneResult
from ..report.lane_picture import describe_lane, draw_lane
from .recorder import Recorder


class LaneRecorder(Recorder[LaneFrame, LaneResult]):
    MEANINGS = checks.MEANINGS

    def add(self, frame: LaneFrame | BadFrame, result: LaneResult) -> None:
        fields: dict[str, Any] = {"epsilon": result.epsilon, "center_px": None}
        fields |= {name: vars(item) for name, item in result.affordances.items()}
        if result.feature_bounds:
            fields["feature_bounds"] = {"kappa": result.kappa, "center_px": vars(result.feature_bounds["center_px"])}
        if result.path:
            fields["path"] = result.path
        self.folder.write(frame.name, frame.stamp_ns, result.verdict, result.latency_ms, fields)
        draw = partial(draw_lane, frame, result) if self.pictures and isinstance(frame, LaneFrame) else None
        self.section.add(frame.name, result.verdict, result.latency_ms, describe_lane(result), draw)
