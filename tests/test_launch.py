"""Runs wherever launch_ros is installed, and this package with it."""

import os
import sys

import pytest

pytest.importorskip("launch_ros")
pytest.importorskip("ros2launch")
from diagnostic_msgs.msg import DiagnosticArray
from ros_helpers import listen, spin_until, started, values
from visualization_msgs.msg import MarkerArray


def launched(tmp_path, *arguments):
    prefixes = os.pathsep.join(filter(None, [os.environ.get("AMENT_PREFIX_PATH"), sys.prefix]))
    command = sys.executable, "-c", "import sys; from ros2cli.cli import main; sys.exit(main())"
    environment = os.environ | {"AMENT_PREFIX_PATH": prefixes, "ROS_LOG_DIR": str(tmp_path)}
    return started(*command, "launch", "robust_perception", *arguments, log=tmp_path / "launch.log", env=environment)


def test_stereo_plays_a_source_on_renamed_topics(ros, kitti, tmp_path):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    queue_size: 9\n    device: cuda\n")
    verdicts, trusted = (
        listen(ros, DiagnosticArray, "/car/stereo/verdict"),
        listen(ros, MarkerArray, "/car/boxes/trusted"),
    )
    arguments = f"source:={kitti}", f"params_file:={tmp_path / 'params.yaml'}", "device:=cpu", "namespace:=car"
    with launched(tmp_path, "stereo.launch.py", *arguments, "preset:=kitti", "markers:=boxes"):
        spin_until(ros, lambda: len(verdicts) == len(trusted) == 4)
        assert ros.count_subscribers("/kitti/camera_color_left/image_raw") == 1
    assert [verdict.status[0].message for verdict in verdicts] == ["trusted"] * 4


def test_lane_plays_a_source_at_the_given_epsilon(ros, tusimple, tmp_path):
    results = listen(ros, DiagnosticArray, "/lanes/trusted")
    with launched(tmp_path, "lane.launch.py", f"source:={tusimple}", "epsilon:=2", "affordances:=lanes", "image:=eye"):
        spin_until(ros, lambda: results)
    assert values(results[0])["epsilon"] == "2.0"
