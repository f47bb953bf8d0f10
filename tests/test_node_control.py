"""Lifecycle, parameters, health and the flight recorder, on each node in its own process."""

import subprocess

import numpy as np
import pytest
from helpers import lines_of, read_bag

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, ListParameters
from ros_helpers import BIN, call, set_parameter, spin_for, stamp, values

CHECKS = {"stereo": "view_mismatch", "lane": "unfamiliar"}


def state(rig):
    return call(rig.ros, GetState, f"{rig.task}_node/get_state").current_state.label


def change(rig, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
    return call(rig.ros, ChangeState, f"{rig.task}_node/change_state", transition=transition).success


def blank(rig):
    messages = rig.messages()
    for topic in (topic for topic in messages if "image" in topic):
        messages[topic].data = np.full_like(messages[topic].data, len(rig.verdicts))
    return messages


def test_a_manager_can_take_the_node_through_its_lifecycle(rig):
    name = f"{rig.task}_node"
    with rig.node("autostart:=false") as node:
        assert "unconfigured; move it on" in rig.health().status[0].message
        assert (change(rig, "activate"), change(rig, "configure"), change(rig, "activate")) == (False, True, True)
        assert rig.exchange() == "trusted"
        assert "clean it up first" in set_parameter(rig.ros, name, "threads", 1)
        assert change(rig, "deactivate")
        rig.player.send(rig.messages())
        spin_for(rig.ros, 0.5)
        assert len(rig.verdicts) == 1
        assert (change(rig, "cleanup"), set_parameter(rig.ros, name, "threads", 1)) == (True, "")
        assert (change(rig, "configure"), change(rig, "activate"), state(rig)) == (True, True, "active")
        spin_for(rig.ros, 1)
        assert rig.exchange() == "trusted"
        assert change(rig, "active_shutdown")
        assert node.wait(20) == 0


def test_a_failed_configuration_is_logged_and_ends_a_managed_node_too(lane_rig):
    command = BIN / "lane_node", "--ros-args", "-p", "autostart:=false", "-p", "model:=none.onnx"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as node:
        try:
            assert not change(lane_rig, "configure")
            assert "error: none.onnx: no such model file" in node.communicate(timeout=20)[1]
        finally:
            node.kill()
    assert node.returncode == 1


def test_tolerances_change_while_running_and_bad_values_are_refused_with_the_reason(rig):
    name, check = f"{rig.task}_node", CHECKS[rig.task]

    def tolerance():
        rig.exchange()
        return float(values(rig.verdicts[-1])[f"{check}.tolerance"])

    with rig.node("tolerance:=2", f"tolerances.{check}:=0.25", "tolerence:=3"):
        assert (tolerance(), state(rig)) == (0.5, "active")
        assert set_parameter(rig.ros, name, "tolerance", 1) == ""
        assert tolerance() == 0.25
        for value, reason in ((-1.0, "Min: 0.0"), (float("nan"), "tolerance"), ("high", "a number from 0 to 100")):
            assert reason in set_parameter(rig.ros, name, "tolerance", value)
        assert tolerance() == 0.25
        assert set_parameter(rig.ros, name, f"tolerances.{check}", 0) == ""
        assert check in rig.exchange()

        names = call(rig.ros, ListParameters, f"{name}/list_parameters").result.names
        ours = [item for item in names if item not in ("use_sim_time", "start_type_description_service")]
        described = {
            d.name: d for d in call(rig.ros, DescribeParameters, f"{name}/describe_parameters", names=ours).descriptors
        }
    assert all(descriptor.description for descriptor in described.values())
    assert described["queue_size"].integer_range[0].to_value == 1000
    assert described["tolerance"].floating_point_range[0].to_value == 100
    assert "there is no parameter tolerence; it is ignored. Did you mean tolerance?" in rig.log.read_text()


def test_health_gives_its_figures_and_an_error_after_several_flags_in_a_row(rig):
    with rig.node("error_after:=3"):
        for messages in (blank(rig), blank(rig), rig.messages(), rig.messages()):
            rig.exchange(messages)
        report = rig.health(lambda status: {pair.key: pair.value for pair in status.values}["frames"] == "4")
        figures = values(report)
        assert report.status[0].level in (DiagnosticStatus.OK, DiagnosticStatus.STALE)
        assert (figures["flagged"], figures["dropped"], figures["model"], figures["device"]) == (
            "2",
            "0",
            "shipped",
            "cpu",
        )
        assert min(float(figures[name]) for name in ("rate_hz", "latency_ms", "flagged_share")) > 0
        del rig.reports[:]
        for messages in (blank(rig), blank(rig), blank(rig), *(rig.messages() for _ in range(8))):
            rig.exchange(messages)
            spin_for(rig.ros, 0.2)
    errors = [report.status[0].message for report in rig.reports if report.status[0].level == DiagnosticStatus.ERROR]
    assert errors
    assert errors[0].startswith("3 frames in a row were flagged: ")


def test_the_flight_recorder_keeps_the_frames_around_a_flag_for_replay(rig, cli, tmp_path):
    with rig.node(f"record_dir:={tmp_path / 'flags'}", "record_seconds:=30"):
        texts = [rig.exchange(), rig.exchange()]
        assert list((tmp_path / "flags").iterdir()) == []
        texts += [rig.exchange(blank(rig)), rig.exchange()]
    [bag] = (tmp_path / "flags").iterdir()
    assert cli(rig.task, bag, "--out", tmp_path / "out", "--no-report")[0] == 0
    lines = lines_of(tmp_path / "out")
    assert [", ".join(line["reasons"]) or "trusted" for line in lines] == texts
    assert [line["stamp_ns"] for line in lines] == [stamp(verdict) for verdict in rig.verdicts]
    assert [verdict.status[0].message for verdict in read_bag(bag)[f"/{rig.task}/verdict"]] == texts


def test_debug_images_are_not_drawn_while_no_one_listens(ros, roads, monkeypatch):
    import threading

    from ros_helpers import Rig, listen
    from sensor_msgs.msg import Image

    from robust_perception.ros.lane_node import LaneTask
    from robust_perception.ros.node import PerceptionNode

    drawn, stop = [], threading.Event()
    monkeypatch.setattr(LaneTask, "draw", lambda self, frame, result: drawn.append(frame) or frame.image)
    rig = Rig(ros, "lane", [frame for frame, _ in roads], None)
    thread = threading.Thread(target=PerceptionNode(LaneTask).spin, args=[stop])
    thread.start()
    try:
        assert (rig.exchange(), rig.exchange(), drawn) == ("trusted", "trusted", [])
        listen(ros, Image, "lane/debug_image")
        spin_for(ros, 0.5)
        assert (rig.exchange(), rig.exchange(), bool(drawn)) == ("trusted", "trusted", True)
    finally:
        stop.set()
        thread.join()
