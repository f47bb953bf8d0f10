"""Markers for RViz."""

from collections.abc import Sequence

import numpy as np

from .types import MARKERS, Message, make, make_header, make_pose

CUBE, LINE_STRIP, TEXT = 1, 4, 9
TRUSTED, FLAGGED = (0.2, 0.85, 0.4), (1.0, 0.25, 0.2)
_ADD, _DELETE_ALL = 0, 3
_LIFETIME = make("builtin_interfaces/Duration", 0, 500_000_000)
_NO_BYTES = np.zeros(0, np.uint8)
_NO_TEXTURE = make("sensor_msgs/CompressedImage", make_header(0, ""), "", _NO_BYTES)
_NO_MESH = make("visualization_msgs/MeshFile", "", _NO_BYTES)


def make_marker(
    header: Message,
    namespace: str,
    number: int,
    kind: int,
    pose: Message,
    scale: Sequence[float],
    rgba: Sequence[float],
    *,
    text: str = "",
    points: Sequence[Sequence[float]] = (),
) -> Message:
    return make(
        "visualization_msgs/Marker",
        header=header,
        ns=namespace,
        id=number,
        type=kind,
        action=_ADD,
        pose=pose,
        scale=make("geometry_msgs/Vector3", *scale),
        color=make("std_msgs/ColorRGBA", *rgba),
        lifetime=_LIFETIME,
        frame_locked=False,
        points=[make("geometry_msgs/Point", *point) for point in points],
        colors=[],
        texture_resource="",
        texture=_NO_TEXTURE,
        uv_coordinates=[],
        text=text,
        mesh_resource="",
        mesh_file=_NO_MESH,
        mesh_use_embedded_materials=False,
    )


def marker_array(header: Message, markers: Sequence[Message]) -> Message:
    """Replaces the markers of the frame before."""
    clear = make_marker(header, "", 0, CUBE, make_pose(), (1, 1, 1), (0, 0, 0, 0))
    clear.action = _DELETE_ALL
    return make(MARKERS, [clear, *markers])
