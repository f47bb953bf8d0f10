"""A frame as the messages that its camera would send, and back."""

from collections.abc import Iterable, Iterator

from ..errors import InputError
from ..frames import BadFrame, StereoFrame
from ..stereo.rig import StereoRig
from .cameras import camera_info_message, mount_message
from .images import image_from_message, image_message
from .types import Message, make_header, stamp_of

LEFT_IMAGE, RIGHT_IMAGE = "left/image_rect", "right/image_rect"
LEFT_INFO, RIGHT_INFO = "left/camera_info", "right/camera_info"
STATIC_TRANSFORMS = "/tf_static"
_FRAME_ID = "left_camera_optical"
_CAMERA_HEIGHT = 1.65
"""KITTI's. It only places the boxes on RViz's grid."""
_FIRST_STAMP_NS, _PERIOD_NS = 10**9, 100_000_000


def message_stream(frames: Iterable[StereoFrame]) -> Iterator[tuple[int, dict[str, Message]]]:
    """Each frame's stamp and messages. Frames that have no stamp get those of a 10 Hz camera."""
    for index, frame in enumerate(frames):
        stamp_ns = _FIRST_STAMP_NS + index * _PERIOD_NS if frame.stamp_ns is None else frame.stamp_ns
        yield stamp_ns, frame_messages(frame, stamp_ns)


def frame_messages(frame: StereoFrame, stamp_ns: int) -> dict[str, Message]:
    """By topic, in the order to send them: the calibration comes before the images."""
    header = make_header(stamp_ns, _FRAME_ID)
    return {
        STATIC_TRANSFORMS: mount_message(stamp_ns, _FRAME_ID, _CAMERA_HEIGHT),
        LEFT_INFO: camera_info_message(header, frame.rig.p_left, *(frame.rig.size or frame.left.shape[1::-1])),
        RIGHT_INFO: camera_info_message(header, frame.rig.p_right, *(frame.rig.size or frame.left.shape[1::-1])),
        LEFT_IMAGE: image_message(header, frame.left),
        RIGHT_IMAGE: image_message(header, frame.right),
    }


def frame_from_messages(
    name: str, left: Message, right: Message, rig: StereoRig | InputError
) -> StereoFrame | BadFrame:
    """`rig` is an error where the calibration is missing or unusable."""
    if isinstance(rig, InputError):
        return BadFrame(name, stamp_of(left), rig)
    images = []
    for side, message in (("left", left), ("right", right)):
        try:
            images.append(image_from_message(message))
        except InputError as error:
            return BadFrame(name, stamp_of(left), type(error)(f"{side} image: {error}"))
    return StereoFrame(name, stamp_of(left), images[0], images[1], rig)
