"""Timing a function, and a command."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any


def milliseconds(run: Callable[[Any], object], frames: Sequence[Any]) -> list[float]:
    run(frames[-1])
    times = []
    for frame in frames:
        began = time.perf_counter()
        run(frame)
        times.append(1000 * (time.perf_counter() - began))
    return times


def command(*arguments: object) -> tuple[float, float]:
    """Its milliseconds, and its peak memory in MB. The child measures itself, as it inherits our peak."""
    code = (
        "import atexit; from robust_perception.cli import main; "
        "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])); main()"
    )
    began = time.perf_counter()
    run = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, capture_output=True, text=True)
    return 1000 * (time.perf_counter() - began), int(run.stdout.split()[-1]) / 1024
