"""What cameras and bag tools really send, through DDS, to each node in its own process."""

import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from helpers import made_raw

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros_helpers import BIN, spin_for, spin_until, stamp, values
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String

from robust_perception.messages.frames import frame_messages, message_stream
from robust_perception.messages.types import COMPRESSED_IMAGE, make, make_header, serialise
from robust_perception.sources.bag_writer import write_bag

MS = 10**6


def images_of(messages):
    return {topic: message for topic, message in messages.items() if "image" in topic}


def without(messages, word):
    return {topic: message for topic, message in messages.items() if word not in topic}


def pixels_of(image):
    return image.data.reshape(image.height, image.width, 3)


def depths(rig):
    spin_until(rig.ros, lambda: rig.markers and stamp(rig.markers[-1].markers[0]) == stamp(rig.verdicts[-1]))
    return [marker.pose.position.z for marker in rig.markers[-1].markers if marker.ns == "car"]


def test_encodings_are_read_and_bad_images_rejected_with_their_figures(rig):
    def recode(encoding, conversion, padding=0):
        def change(image):
            rows = cv2.cvtColor(pixels_of(image), conversion).reshape(image.height, -1)
            image.encoding, image.step = encoding, rows.shape[1] + padding
            image.data = np.pad(rows, ((0, 0), (0, padding))).ravel()

        return change

    cases = [
        (recode("rgb8", cv2.COLOR_BGR2RGB, padding=6), "trusted"),
        (lambda image: setattr(image, "data", image.data[:-1]), "bytes, but"),
        (recode("bgra8", cv2.COLOR_BGR2BGRA), "trusted"),
        (lambda image: vars(image).update(width=0, height=0), "0x0"),
        (recode("mono8", cv2.COLOR_BGR2GRAY), "trusted"),
        (lambda image: vars(image).update(width=60000, height=60000), "1 to 8192"),
        (recode("yuv422_yuy2", cv2.COLOR_BGR2YUV_YUY2), "trusted"),
        (lambda image: setattr(image, "encoding", "32FC1"), "32FC1"),
        (lambda image: setattr(image, "data", np.full_like(image.data, 255)), ("blank_view", "unfamiliar")),
    ]
    with rig.node():
        for change, expected in cases:
            messages = rig.messages()
            for image in images_of(messages).values():
                change(image)
            text = rig.exchange(messages)
            assert expected in text if isinstance(expected, str) else any(reason in text for reason in expected)


def test_best_effort_jpegs_are_decoded_and_a_cut_one_is_rejected(rig):
    qos, first = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT), rig.messages()
    cameras = {
        topic: rig.ros.create_publisher(CompressedImage, f"{topic}/compressed", qos) for topic in images_of(first)
    }
    with rig.node():
        spin_until(rig.ros, lambda: all(camera.get_subscription_count() for camera in cameras.values()))
        for count, (length, expected) in enumerate([(100, "bad_frame"), (None, "trusted")], start=1):
            messages = rig.messages()
            rig.player.send(without(messages, "image"))
            spin_for(rig.ros, 0.3)
            for topic, image in images_of(messages).items():
                data = cv2.imencode(".jpg", pixels_of(image))[1].ravel()[:length]
                cameras[topic].publish(serialise(make(COMPRESSED_IMAGE, image.header, "jpeg", data)))
            spin_until(rig.ros, lambda count=count: len(rig.verdicts) == count)
            assert rig.verdicts[-1].status[0].message.startswith(expected)


def test_camera_info_sent_once_without_latching_or_a_stamp_is_kept(rig):
    infos = {topic: message for topic, message in rig.messages(stamp_ns=0).items() if "info" in topic}
    publishers = {topic: rig.ros.create_publisher(CameraInfo, topic, 1) for topic in infos}
    with rig.node(*["camera_height:=1.63"] * (rig.task == "lane")):
        assert "no CameraInfo on /" in rig.exchange(without(rig.messages(), "info"))
        for topic, info in infos.items():
            publishers[topic].publish(serialise(info))
        spin_for(rig.ros, 0.3)
        assert [rig.exchange(without(rig.messages(), "info")) for _ in range(3)] == ["trusted"] * 3


def test_a_looping_bag_logs_one_reset_and_sim_time_needs_no_clock(rig):
    stamps = [100 * MS * tenth for tenth in (1, 2, 4, 3, 5, 6, 1, 2)]
    with rig.node("use_sim_time:=true"):
        assert [rig.exchange(rig.messages(stamp_ns)) for stamp_ns in stamps] == ["trusted"] * len(stamps)
        stopped = time.monotonic()
        report = rig.health(lambda status: status.level == DiagnosticStatus.STALE)
        assert time.monotonic() - stopped < 10
    assert [stamp(verdict) for verdict in rig.verdicts] == stamps
    assert rig.log.read_text().count("went back in time") == 1
    assert "no images on /" in report.status[0].message
    assert all(0 < marker.lifetime.nanosec + 10**9 * marker.lifetime.sec <= 10**9 for marker in rig.markers[-1].markers)


def test_raw_images_are_rectified_on_request(rig):
    with rig.node("rectify:=true"):
        for model in ("plumb_bob", "equidistant"):
            assert rig.exchange(made_raw(rig.messages(), model)) == "trusted"
        messages = made_raw(rig.messages())
        next(info for topic, info in messages.items() if "info" in topic).k = np.zeros(9)
        assert "bad_calibration: to rectify" in rig.exchange(messages)


def test_a_flood_is_dropped_and_counted_and_the_newest_frame_wins(rig):
    with rig.node():
        rig.exchange()
        for _ in range(40):
            rig.player.send(messages := rig.messages())
        last = stamp(next(iter(images_of(messages).values())))
        spin_until(rig.ros, lambda: stamp(rig.verdicts[-1]) == last)
        rig.health()
        counts = values(rig.health())
    assert int(counts["frames"]) == len(rig.verdicts)
    missing, unseen = (
        41 - len(rig.verdicts) - int(counts["dropped"]),
        int(counts["lost"]) + int(counts.get("unpaired", 0)),
    )
    assert unseen == missing * len(images_of(messages))


def test_a_wrong_topic_or_type_is_named_with_what_there_is(rig):
    topic = next(iter(images_of(rig.messages())))
    rig.ros.create_publisher(Image, "/zed/left/image", 1)
    with rig.node():
        report = rig.health(lambda status: "/zed/left/image" in status.message)
        assert f"nothing publishes /{topic}" in report.status[0].message
        assert report.status[0].level == DiagnosticStatus.WARN
        rig.ros.create_publisher(String, topic, 1)
        assert rig.health(lambda status: f"/{topic} carries std_msgs/msg/String" in status.message)


def test_a_camera_that_is_killed_and_restarted_is_picked_up(rig, tmp_path):
    write_bag(tmp_path / "bag", message_stream(rig.frames))
    command = [
        sys.executable,
        BIN / "robust-perception",
        "play",
        tmp_path / "bag",
        "--loop",
        "--wait",
        "0",
        "--rate",
        "20",
    ]
    with rig.node():
        for _ in range(2):
            del rig.verdicts[:]
            with subprocess.Popen(command) as camera:
                try:
                    spin_until(rig.ros, lambda: sum(v.status[0].message == "trusted" for v in rig.verdicts) > 3)
                finally:
                    camera.kill()
            assert rig.health(lambda status: status.level == DiagnosticStatus.STALE)


def test_stamps_pair_within_the_gap_and_otherwise_say_what_to_change(stereo_rig):
    rig = stereo_rig

    def late(milliseconds):
        messages = rig.messages()
        messages["right/image_rect"].header = make_header(stamp(messages["left/image_rect"]) + milliseconds * MS, "")
        return messages

    with rig.node("queue_size:=10"):
        assert rig.exchange(late(3)) == "trusted"
        for index in range(10):
            rig.player.send(rig.messages() if index % 3 == 0 else without(rig.messages(), "right/image"))
            spin_for(rig.ros, 0.05)
        assert rig.health(lambda status: {v.key: v.value for v in status.values}["frames"] == "5")
        assert (len(rig.verdicts), values(rig.health())["unpaired"]) == (5, "6")
        del rig.reports[:]
        while not any("max_gap_ms allows 5" in report.status[0].message for report in rig.reports):
            rig.player.send(late(50))
            spin_for(rig.ros, 0.1)
    assert len(rig.verdicts) == 5
    assert "made 5 pairs; the closest unpaired stamps are 50 ms apart" in rig.reports[-1].status[0].message


def test_calibrations_give_right_metres_or_are_refused(stereo_rig, perception):
    rig, frame = stereo_rig, stereo_rig.frames[1]
    expected = [item.center[2] for item in perception(frame.left, frame.right, frame.rig).objects]

    def changed(change):
        messages = frame_messages(frame, (1 + len(rig.verdicts)) * 10**6)
        for side, name in enumerate(("left", "right")):
            change(side, messages[f"{name}/camera_info"], messages[f"{name}/image_rect"])
        return rig.exchange(messages)

    def as_kitti2bag(side, info, image):
        info.p[3] += 44.857
        info.k, info.d = np.zeros(9), np.array([-0.37, 0.2, 0, 0, -0.07])

    def binned(side, info, image):
        info.p = (np.diag([2, 2, 1]) @ info.p.reshape(3, 4)).ravel()
        vars(info).update(width=2 * info.width, height=2 * info.height, binning_x=2, binning_y=2)

    def in_4k(side, info, image):
        info.p = (np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]]) @ info.p.reshape(3, 4)).ravel()
        image.data = np.pad(cv2.resize(pixels_of(image), None, fx=3, fy=3), ((0, 9), (0, 0), (0, 0)), "edge").ravel()
        image.width, image.height, image.step = info.width, info.height, _ = 3726, 1134, 3 * 3726

    with rig.node():
        for change in (as_kitti2bag, binned, in_4k):
            assert changed(change) == "trusted"
            assert min(depths(rig)) == pytest.approx(min(expected), rel=0.03)
        for tx, baseline in (
            ((0, 384), "-0.537"),
            ((0, 0), "0.000"),
            ((-157, -157), "0.000"),
            ((0, -384380), "537.594"),
        ):
            text = changed(lambda side, info, image, tx=tx: info.p.put(3, tx[side]))
            assert f"baseline is {baseline} m (Tx left {tx[0]:.2f}, Tx right {tx[1]:.2f})" in text
        assert "the calibration is for 640x375" in changed(lambda side, info, image: setattr(info, "width", 640))
        assert "identical_views" in changed(lambda side, info, image: setattr(image, "data", frame.left.ravel()))
        assert values(rig.health())["usable_range_m"] == "128.7"
