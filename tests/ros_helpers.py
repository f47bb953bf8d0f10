"""Nodes in their own processes, and a listener that uses rclpy's own message classes."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from visualization_msgs.msg import MarkerArray

from robust_perception.messages.frames import frame_messages
from robust_perception.ros.player import Player

BIN = Path(sys.executable).parent


@contextmanager
def started(*command, log, **options):
    """Runs the command, then interrupts it. It must exit cleanly."""
    with (
        log.open("w") as file,
        subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options) as process,
    ):
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            finally:
                process.kill()
    assert process.returncode == 0, log.read_text()
    assert "Traceback" not in log.read_text()


def listen(node, kind, topic):
    received = []
    node.create_subscription(kind, topic, received.append, 200)
    return received


def spin_until(node, condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        rclpy.spin_once(node, timeout_sec=0.05)


def spin_for(node, seconds):
    deadline = time.monotonic() + seconds
    spin_until(node, lambda: time.monotonic() > deadline, seconds + 5)


def stamp(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def values(message):
    return {pair.key: pair.value for pair in message.status[0].values}


def call(node, kind, service, **fields):
    client = node.create_client(kind, service)
    spin_until(node, client.service_is_ready)
    # A reply is lost if the server has not yet discovered this client.
    spin_for(node, 0.3)
    future = client.call_async(kind.Request(**fields))
    spin_until(node, future.done, 20)
    node.destroy_client(client)
    return future.result()


def set_parameter(node, target, name, value):
    """Returns the reason for a refusal, and nothing otherwise."""
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    [result] = call(node, SetParameters, f"{target}/set_parameters", parameters=parameters).results
    assert result.successful != bool(result.reason)
    return result.reason


class Rig:
    """A node under test, the camera that feeds it, and what it publishes."""

    def __init__(self, ros, task, frames, log):
        self.ros, self.task, self.frames, self.log = ros, task, frames, log
        self.verdicts = listen(ros, DiagnosticArray, f"{task}/verdict")
        self.markers = listen(ros, MarkerArray, f"{task}/markers")
        self.reports = listen(ros, DiagnosticArray, "/diagnostics")
        self.player, self._sent = Player(ros, 60), 0

    def node(self, *parameters):
        arguments = [part for parameter in parameters for part in ("-p", parameter)]
        return started(BIN / f"{self.task}_node", "--ros-args", *arguments, log=self.log)

    def messages(self, stamp_ns=None):
        """The next frame's, at 10 Hz unless a stamp is given."""
        self._sent += 1
        frame = self.frames[self._sent % len(self.frames)]
        return frame_messages(frame, self._sent * 10**8 if stamp_ns is None else stamp_ns)

    def exchange(self, messages=None):
        """Publishes a frame, and returns the text of its verdict."""
        count = len(self.verdicts)
        self.player.send(messages or self.messages())
        spin_until(self.ros, lambda: len(self.verdicts) > count, 30)
        return self.verdicts[count].status[0].message

    def health(self, condition=lambda status: True):
        """The next report that meets the condition."""
        del self.reports[:]
        spin_until(self.ros, lambda: any(condition(report.status[0]) for report in self.reports), 30)
        return next(report for report in self.reports if condition(report.status[0]))
