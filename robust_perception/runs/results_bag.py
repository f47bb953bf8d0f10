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
from .folder import KITTI


class ResultsBag:
    """Times, stamps and frames are those of the input bag or, for other sources, those that `convert` gives."""

    def __init__(self, path: Path, out: Path) -> None:
        """A bag is never replaced: it may be a recording."""
        if path.exists():
            raise InputError(f"{path} exists already; remove it, or choose another name")
        if out.resolve().is_relative_to(path.resolve()) or path.resolve() == (out / KITTI).resolve():
            raise InputError(f"the bag needs a folder of its own, such as {out / 'bag'}")
        self._bag, self._readable = BagWriter(path), 0

    def add(self, frame: StereoFrame | LaneFrame | BadFrame, result: StereoResult | LaneResult) -> None:
        kind = StereoFrame if isinstance(result, StereoResult) else LaneFrame
        stamp_ns = made_up_stamp(kind, self._readable) if frame.stamp_ns is None else frame.stamp_ns
        header = make_header(stamp_ns, frame.origin.frame_id if frame.origin else FRAME_IDS[kind])
        unbuilt = stereo_messages(header, result) if isinstance(result, StereoResult) else lane_messages(header, result)
        # A recorded camera has its own place in the robot's tree of frames.
        mount = {} if frame.origin else {STATIC_TRANSFORMS: mount_message(stamp_ns, header.frame_id, NOMINAL_HEIGHT)}
        time_ns = frame.origin.logged_ns if frame.origin else stamp_ns
        self._bag.add(time_ns, mount | {topic: build() for topic, build in unbuilt.items()})
        self._readable += not isinstance(frame, BadFrame)

    def close(self) -> None:
        self._bag.close()
