"""Nodes in their own processes, and a listener that uses rclpy's own message classes."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import rclpy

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
