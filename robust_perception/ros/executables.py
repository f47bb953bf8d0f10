"""Entry points of the nodes. rclpy is imported only once its environment is ready."""

import sys

from ..errors import InputError
from .environment import prepare_ros


def stereo_node() -> None:
    _prepare()
    from .node import run_node
    from .stereo_node import StereoTask

    run_node(StereoTask)


def lane_node() -> None:
    _prepare()
    from .lane_node import LaneTask
    from .node import run_node

    run_node(LaneTask)


def _prepare() -> None:
    try:
        prepare_ros()
    except InputError as error:
        sys.exit(f"error: {error}")
