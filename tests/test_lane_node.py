import numpy as np
import pytest
from helpers import lines_of

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Path
from ros_helpers import BIN, listen, spin_for, spin_until, stamp, started, values
from visualization_msgs.msg import MarkerArray

from robust_perception.images import write_image
from robust_perception.messages.frames import frame_messages
from robust_perception.ros.player import Player
from robust_perception.sources.rendered import RenderedLaneDrive


def test_a_clip_played_at_20_hz_gives_the_offline_results(ros, cli, tmp_path):
    for index, frame in enumerate(RenderedLaneDrive(20, faults={8: "blank"}), start=1):
        write_image(tmp_path / f"clip/{index}.jpg", frame.image)
    assert cli("convert", tmp_path / "clip", tmp_path / "bag")[0] == 0
    assert cli("lane", tmp_path / "bag", "--out", tmp_path / "out")[0] == 0

    verdicts, results, trusted = (
        listen(ros, DiagnosticArray, f"lane/{t}") for t in ("verdict", "affordances", "affordances/trusted")
    )
    with (
        started(BIN / "lane_node", "--ros-args", "-p", "queue_size:=20", log=tmp_path / "node.log"),
        started(BIN / "robust-perception", "play", tmp_path / "bag", "--wait", 60, log=tmp_path / "play.log") as player,
    ):
        spin_until(ros, lambda: len(verdicts) == len(results) == 20 and player.poll() is not None)
        spin_for(ros, 0.3)
    for line, verdict, result in zip(lines_of(tmp_path / "out"), verdicts, results, strict=True):
        assert stamp(verdict) == stamp(result) == line["stamp_ns"]
        assert verdict.status[0].message == (", ".join(line["reasons"]) or "trusted")
        found = [float(values(result)[f"center_px{part}"]) for part in ("", ".lower", ".upper")]
        assert found == pytest.approx(list(line["center_px"].values()))
    assert [stamp(result) for result in trusted] == [
        stamp(result) for index, result in enumerate(results) if index != 8
    ]


def test_a_height_gives_a_path_and_a_bad_frame_gives_none(ros, tmp_path, lane, roads):
    frame, player = roads[0][0], Player(ros, 60)
    verdicts, paths = listen(ros, DiagnosticArray, "lane/verdict"), listen(ros, Path, "lane/path/trusted")
    markers = listen(ros, MarkerArray, "lane/markers")
    arguments = "--ros-args", "-p", "camera_height:=1.63", "-p", "camera_pitch:=0", "-p", "ground_frame:=road"
    with started(BIN / "lane_node", *arguments, log=tmp_path / "node.log"):
        broken = frame_messages(frame, 1)
        broken["image"].step = 0
        player.send(broken)
        player.send(frame_messages(frame, 2))
        spin_until(ros, lambda: len(verdicts) == 2 and paths and markers)
    assert ["step is 0" in verdict.status[0].message for verdict in verdicts] == [True, False]
    assert [(stamp(path), path.header.frame_id) for path in paths] == [(2, "road")]
    points = [(pose.pose.position.x, pose.pose.position.y) for pose in paths[0].poses]
    np.testing.assert_allclose(points, lane(frame.image, frame.camera).path, atol=1e-6)
    np.testing.assert_allclose([(point.x, point.y) for point in markers[0].markers[2].points], points)
