"""An offline run's results on the nodes' output topics, to open beside the input."""

from pathlib import Path

from ..errors import InputError
from ..frames import BadFrame, LaneFrame, StereoFrame
from ..lane.ground import NOMINAL_HEIGHT
from ..lane.result import LaneResult
from ..messages.cameras import mount_message
from ..messages.frames import FRAME_IDS, STATIC_TRANSFORMS, made_up_stamp
from ..messages.results import lane_messages, stereo_messages
from ..messages.types import make_header
from ..sources.bag_writer import BagWriter
from ..stereo.result import StereoResult


class ResultsBag:
    """Stamps and frames are those of the input bag or, for other sources, those that `convert` gives."""

    def __init__(self, path: Path) -> None:
        if path.exists():
            raise InputError(f"{path} exists already; choose another name")
        self._bag, self._readable = BagWriter(path), 0

    def add(self, frame: StereoFrame | LaneFrame | BadFrame, result: StereoResult | LaneResult) -> None:
        kind = StereoFrame if isinstance(result, StereoResult) else LaneFrame
        stamp_ns = made_up_stamp(kind, self._readable) if frame.stamp_ns is None else frame.stamp_ns
        own_id = "" if isinstance(frame, BadFrame) else frame.frame_id
        header = make_header(stamp_ns, FRAME_IDS[kind] if own_id is None else own_id)
        unbuilt = stereo_messages(header, result) if isinstance(result, StereoResult) else lane_messages(header, result)
        # A recorded camera has its own place in the robot's tree of frames.
        mount = {STATIC_TRANSFORMS: mount_message(stamp_ns, header.frame_id, NOMINAL_HEIGHT)} if own_id is None else {}
        self._bag.add(max(stamp_ns, 0), mount | {topic: build() for topic, build in unbuilt.items()})
        self._readable += not isinstance(frame, BadFrame)

    def close(self) -> None:
        self._bag.close()
