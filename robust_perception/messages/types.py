"""The message definitions, and the parts that many messages share."""

from collections.abc import Sequence
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ..errors import InputError

Message = Any

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
MARKERS = "visualization_msgs/msg/MarkerArray"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
PATH = "nav_msgs/msg/Path"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

# The fields of vision_msgs 4, which rosbags does not know.
_VISION_MSGS = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for _name, _fields in _VISION_MSGS.items():
    STORE.register(get_types_from_msg(_fields, f"vision_msgs/msg/{_name}"))


def make(kind: str, /, *values: Any, **named: Any) -> Message:
    """`kind` is `package/Type`, or the full name."""
    return STORE.types[kind if "/msg/" in kind else kind.replace("/", "/msg/")](*values, **named)


def serialise(message: Message) -> bytes:
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def deserialise(data: bytes, kind: str) -> Message:
    try:
        return STORE.deserialize_cdr(data, kind)
    except (SerdeError, UnicodeDecodeError) as error:
        raise InputError(f"a damaged {kind} message ({error})") from None


def make_header(stamp_ns: int, frame_id: str) -> Message:
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame_id)


def stamp_of(message: Message) -> int:
    return stamp_of_header((message.markers[0] if message.__msgtype__ == MARKERS else message).header)


def stamp_of_header(header: Message) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def make_pose(position: Sequence[float] = (0, 0, 0), quaternion: Sequence[float] = (0, 0, 0, 1)) -> Message:
    return make(
        "geometry_msgs/Pose",
        make("geometry_msgs/Point", *position),
        make("geometry_msgs/Quaternion", *quaternion),
    )
