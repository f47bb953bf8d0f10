import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import made_raw, one_error

from robust_perception.doctor import installation
from robust_perception.messages.types import make_header


def by_subject(output, level):
    return {item["subject"]: item for item in json.loads(output) if item["level"] == level}


def test_a_sound_installation_has_no_problem(cli, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", sys.prefix)
    status, out, _ = cli("doctor", "--listen", 0, "--json")
    assert (status, by_subject(out, "problem")) == (0, {})
    assert {"Python", "ONNX Runtime", "device", "stereo model", "lane model"} <= by_subject(out, "ok").keys()


def test_two_onnx_runtimes_and_a_bad_model_are_named_with_the_cure(cli, tmp_path, monkeypatch):
    version = installation._version
    monkeypatch.setattr(installation, "_version", lambda name: "1.0" if "onnxruntime" in name else version(name))
    (tmp_path / "bad.onnx").write_text("no model")
    status, out, err = cli("doctor", "--listen", 0, "--lane-model", tmp_path / "bad.onnx")
    assert status == 1
    assert "cure: pip uninstall -y onnxruntime-gpu onnxruntime && pip install onnxruntime-gpu" in out
    assert "bad.onnx: not a usable ONNX model" in out
    assert "ONNX Runtime" in one_error(err)


@pytest.mark.parametrize(("flags", "level"), [(" -S", "problem"), ("", "ok")])
def test_a_workspace_built_outside_the_venv_is_named(tmp_path, monkeypatch, flags, level):
    pytest.importorskip("rclpy")
    for name in ("share/ament_index/resource_index/packages/robust_perception", "bin/stereo_node"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"#!{sys.executable}{flags}\n")  # -S hides the venv's libraries
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    [finding] = [item for item in installation.check_ros() if str(tmp_path) in item.text]
    assert (finding.level, "python -m colcon build" in finding.cure) == (level, level == "problem")


def examine(rig, change):
    """Runs `doctor` while the camera publishes."""
    from ros_helpers import BIN, spin_for

    command = BIN / "robust-perception", "doctor", "--json", "--listen", "2"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as doctor:
        while doctor.poll() is None:
            rig.player.send(change(rig.messages()))
            spin_for(rig.ros, 0.1)
        return doctor.stdout.read()


def test_a_sound_system_is_described_but_a_listener_with_the_wrong_qos_is_named(stereo_rig):
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from visualization_msgs.msg import MarkerArray

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    stereo_rig.ros.create_subscription(MarkerArray, "stereo/markers/trusted", print, latched)
    with stereo_rig.node():
        out = examine(stereo_rig, dict)
    sound, problems = by_subject(out, "ok"), by_subject(out, "problem")
    assert problems.keys() - {"ros2 launch"} == {"/stereo/markers/trusted"}
    assert "1242x375 bgr8" in sound["/left/image_rect"]["text"]
    assert "baseline 0.540 m, usable to 129 m" in sound["calibration"]["text"]


def test_late_stamps_and_a_bad_baseline_are_named(stereo_rig):
    def faulty(messages):
        left = messages["left/image_rect"].header.stamp
        messages["right/image_rect"].header = make_header(left.sec * 10**9 + left.nanosec + 30 * 10**6, "right")
        messages["right/camera_info"].p[3] = 0
        return messages

    with stereo_rig.node():
        problems = by_subject(examine(stereo_rig, faulty), "problem")
    assert "30 ms apart, and max_gap_ms is 5" in problems["pairing"]["text"]
    assert "baseline is 0.000 m" in problems["calibration"]["text"]
    assert "max_gap_ms" in problems["/stereo_node"]["text"]


def test_without_a_node_a_raw_camera_is_found(stereo_rig):
    raw = {topic.replace("_rect", "_raw"): message for topic, message in made_raw(stereo_rig.messages()).items()}
    stereo_rig.player = type(stereo_rig.player)(stereo_rig.ros, 0, 0)
    out = examine(stereo_rig, lambda _: raw)
    assert "rectify:=true" in by_subject(out, "warning")["calibration"]["cure"]
    assert "every image has the stamp" in by_subject(out, "problem")["/left/image_raw"]["text"]


def test_under_a_python_without_our_libraries_the_command_itself_names_the_cure():
    root = Path(installation.__file__).parents[2]
    run = subprocess.run(
        [sys.executable, "-S", "-m", "robust_perception", "doctor"], cwd=root, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "python -m colcon build" in one_error(run.stderr)
