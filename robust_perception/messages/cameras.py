"""CameraInfo messages to projections, and back; and where the camera sits."""

import numpy as np

from ..arrays import Floats
from ..errors import CalibrationError
from ..lane.ground import LaneCamera, Mount
from ..rectify import Rectifier
from ..stereo.rig import StereoRig
from .types import CAMERA_INFO, TRANSFORMS, Message, make, make_header

GROUND_FRAME = "camera_ground"
"""On the road below the camera: x forward, y left, z up."""


def camera_info_message(header: Message, projection: Floats, width: int, height: int) -> Message:
    return make(
        CAMERA_INFO,
        *(header, height, width, "plumb_bob"),
        *(np.zeros(5), projection[:, :3].flatten(), np.eye(3).flatten(), projection.flatten()),
        *(0, 0, make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)),
    )


def projection_from_info(info: Message) -> tuple[Floats, tuple[int, int] | None]:
    """P and the image size, after the region of interest and binning. K and D describe raw images."""
    to_image, size = _region(info)
    return to_image @ _matrix(info, "p").reshape(3, 4), size if all(size) else None


def rectifier_from_info(info: Message) -> Rectifier:
    to_image, size = _region(info)
    k, p = (to_image @ _matrix(info, name).reshape(3, -1) for name in "kp")
    return Rectifier.of(k, _matrix(info, "d"), _matrix(info, "r"), p, info.distortion_model, size, size)


def is_distorted(info: Message) -> bool:
    return bool(_matrix(info, "d").any())


def _matrix(info: Message, name: str) -> Floats:
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), np.float64)  # ROS 1 has capitals


def _region(info: Message) -> tuple[Floats, tuple[int, int]]:
    """From the sensor's pixels to the image's, and the image's size."""
    across, down, roi = max(info.binning_x, 1), max(info.binning_y, 1), info.roi
    to_image = np.array([[1 / across, 0, -roi.x_offset / across], [0, 1 / down, -roi.y_offset / down], [0, 0, 1]])
    return to_image, ((roi.width or info.width) // across, (roi.height or info.height) // down)


def rig_from_infos(left: Message, right: Message) -> StereoRig:
    (p_left, size), (p_right, other) = projection_from_info(left), projection_from_info(right)
    if size != other:
        raise CalibrationError(f"the left CameraInfo is for the image size {size}, and the right for {other}")
    return StereoRig.from_projections(p_left, p_right, size)


def lane_camera_from_info(info: Message, mount: Mount) -> LaneCamera:
    projection, size = projection_from_info(info)
    return LaneCamera.from_projection(projection, *mount, size)


def mount_message(stamp_ns: int, frame_id: str, height: float) -> Message:
    """A level camera's optical frame, `height` metres above `GROUND_FRAME`."""
    place = (
        make("geometry_msgs/Vector3", 0, 0, height),
        make("geometry_msgs/Quaternion", -0.5, 0.5, -0.5, 0.5),
    )
    transform = make("geometry_msgs/Transform", *place)
    return make(
        TRANSFORMS,
        [make("geometry_msgs/TransformStamped", make_header(stamp_ns, GROUND_FRAME), frame_id, transform)],
    )
