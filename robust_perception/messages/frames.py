"""A frame as the messages that its camera would send."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..frames import LaneFrame, StereoFrame
from ..lane.ground import NOMINAL_HEIGHT
from .cameras import camera_info_message, mount_message
from .images import image_message
from .types import Message, make_header

LEFT_IMAGE, RIGHT_IMAGE = "left/image_rect", "right/image_rect"
LEFT_INFO, RIGHT_INFO = "left/camera_info", "right/camera_info"
IMAGE_TOPIC, INFO = "image", "camera_info"
STATIC_TRANSFORMS = "/tf_static"
FRAME_IDS = {StereoFrame: "left_camera_optical", LaneFrame: "camera_optical"}
_FIRST_STAMP_NS = 10**9
_PERIOD_NS = {StereoFrame: 100_000_000, LaneFrame: 50_000_000}


def made_up_stamp(kind: type[StereoFrame | LaneFrame], index: int) -> int:
    """For frames without a stamp: KITTI's 10 Hz, or TuSimple's 20 Hz."""
    return _FIRST_STAMP_NS + index * _PERIOD_NS[kind]


def message_stream(frames: Iterable[StereoFrame | LaneFrame]) -> Iterator[tuple[int, dict[str, Message]]]:
    """Each frame's stamp and messages."""
    for index, frame in enumerate(frames):
        stamp_ns = made_up_stamp(type(frame), index) if frame.stamp_ns is None else frame.stamp_ns
        yield stamp_ns, frame_messages(frame, stamp_ns)


def frame_messages(frame: StereoFrame | LaneFrame, stamp_ns: int, frame_id: str = "") -> dict[str, Message]:
    """By topic, in the order to send them: the calibration comes before the images."""
    header = make_header(stamp_ns, frame_id or FRAME_IDS[type(frame)])
    messages = {STATIC_TRANSFORMS: mount_message(stamp_ns, header.frame_id, NOMINAL_HEIGHT)}
    if isinstance(frame, LaneFrame):
        if camera := frame.camera:
            projection = np.array(
                [[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], np.float64
            )
            messages[INFO] = camera_info_message(header, projection, *(camera.size or frame.image.shape[1::-1]))
        return messages | {IMAGE_TOPIC: image_message(header, frame.image)}
    size = frame.rig.size or frame.left.shape[1::-1]
    return messages | {
        LEFT_INFO: camera_info_message(header, frame.rig.p_left, *size),
        RIGHT_INFO: camera_info_message(header, frame.rig.p_right, *size),
        LEFT_IMAGE: image_message(header, frame.left),
        RIGHT_IMAGE: image_message(header, frame.right),
    }
