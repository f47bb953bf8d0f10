"""Times each interface beside OpenCV's default SGBM, in one run.

    python benchmarks/speed.py [--stereo SOURCE [--split NAME]] [--lane SOURCE]

Without sources it uses the rendered drive. Run it on an idle machine.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from measuring import command, milliseconds

from robust_perception import LanePerception, StereoPerception, StereoRig
from robust_perception.frames import LaneFrame, StereoFrame
from robust_perception.ros.environment import prepare_ros
from robust_perception.sources.folder_writer import write_folder
from robust_perception.sources.opening import Choices, open_lane, open_stereo
from robust_perception.sources.rendered import RenderedDrive, RenderedLaneDrive

FRAMES, ROUNDS = 60, 3


def resized_pair(frame: StereoFrame, scale: float) -> StereoFrame:
    left, right = (
        np.asarray(cv2.resize(view, None, fx=scale, fy=scale), np.uint8) for view in (frame.left, frame.right)
    )
    zoom = np.diag([scale, scale, 1])
    rig = StereoRig.from_projections(zoom @ frame.rig.p_left, zoom @ frame.rig.p_right)
    return replace(frame, left=left, right=right, rig=rig)


def resized_frame(frame: LaneFrame, scale: float) -> LaneFrame:
    return replace(frame, image=np.asarray(cv2.resize(frame.image, None, fx=scale, fy=scale), np.uint8))


def time_command(task: str, frames: Sequence[StereoFrame | LaneFrame], suffix: str) -> tuple[float, str]:
    """Each further frame's milliseconds, and a remark."""
    with tempfile.TemporaryDirectory() as scratch:
        runs = []
        for count in (1, 5 * len(frames)):
            folder = Path(scratch) / str(count)
            copies = (replace(frames[i % len(frames)], name=f"{i:06d}", stamp_ns=None) for i in range(count))
            write_folder(folder, copies, {})
            for path in list(folder.rglob("*.png")) if suffix != ".png" else ():
                cv2.imwrite(str(path.with_suffix(suffix)), np.asarray(cv2.imread(str(path))))
                path.unlink()
            runs.append(command(task, folder, "--out", folder / "out"))
    (first, _), (whole, megabytes) = runs
    return (whole - first) / (5 * len(frames) - 1), f"one frame in {first / 1000:.1f} s; peak {megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stereo", type=Path)
    parser.add_argument("--split")
    parser.add_argument("--lane", type=Path)
    options = parser.parse_args()
    stereo_source = open_stereo(options.stereo, Choices(options.split)) if options.stereo else RenderedDrive(FRAMES)
    lane_source = open_lane(options.lane) if options.lane else RenderedLaneDrive(FRAMES)
    pairs = [frame for frame in islice(stereo_source, FRAMES) if isinstance(frame, StereoFrame)]
    roads = [replace(frame, camera=None) for frame in islice(lane_source, FRAMES) if isinstance(frame, LaneFrame)]
    pairs = [replace(frame, stamp_ns=index * 10**8) for index, frame in enumerate(pairs)]
    roads = [replace(frame, stamp_ns=index * 10**8) for index, frame in enumerate(roads)]

    sgbm, stereo, lane = cv2.StereoSGBM.create(0, 128), StereoPerception(device="cpu"), LanePerception()
    cases: dict[str, tuple[Callable[[Any], object], Sequence[Any]]] = {
        "SGBM, 128 disparities": (lambda frame: sgbm.compute(frame.left, frame.right), pairs[::3]),
        "stereo API": (stereo.process, pairs),
        "stereo API, half size": (stereo.process, [resized_pair(frame, 0.5) for frame in pairs[::3]]),
        "stereo API, triple size": (stereo.process, [resized_pair(frame, 3) for frame in pairs[::6]]),
        "lane API": (lane.process, roads),
        "lane API, half size": (lane.process, [resized_frame(frame, 0.5) for frame in roads]),
        "lane API, triple size": (lane.process, [resized_frame(frame, 3) for frame in roads[::6]]),
    }
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, case in cases.items():
            times[name] += milliseconds(*case)

    prepare_ros()
    from robust_perception.ros.probe import lane_over_ros, probe_node, stereo_over_ros

    with probe_node() as node:
        with stereo_over_ros(node) as exchange_pair:
            times["stereo node, publish to verdict"] = milliseconds(exchange_pair, pairs)
        with lane_over_ros(node, None) as exchange_frame:
            times["lane node, publish to verdict"] = milliseconds(exchange_frame, roads)

    baseline = float(np.median(times["SGBM, 128 disparities"]))
    print(f"{'':34}{'median ms':>10}{'x SGBM':>8}")
    rows = {
        name: (float(np.median(ms)), f"99th percentile {np.percentile(ms, 99):.1f} ms") for name, ms in times.items()
    }
    rows["stereo command, PNG"] = time_command("stereo", pairs, ".png")
    rows["lane command, JPEG"] = time_command("lane", roads, ".jpg")
    for name, (median, remark) in rows.items():
        print(f"{name:34}{median:10.2f}{baseline / median:8.1f}   {remark}")


if __name__ == "__main__":
    main()
