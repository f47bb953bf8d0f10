"""Calibration files: KITTI's four dialects, and ROS camera YAML."""

import re
from pathlib import Path

import numpy as np
import yaml

from ..arrays import Floats
from ..errors import CalibrationError
from ..lane.ground import LaneCamera, Mount
from ..stereo.rig import StereoRig
from .text import read_lines, read_text

_YAML = (".yaml", ".yml")


def read_rig(path: Path, cameras: tuple[int, int] = (2, 3)) -> StereoRig:
    """Read a KITTI calibration file, or ROS's `left.yaml` and `right.yaml` (give either, or their folder).

    `cameras` picks KITTI's pair: 2 and 3 are colour, 0 and 1 grey.
    """
    try:
        if path.is_dir() or path.suffix.lower() in _YAML:
            return _ros_rig(path)
        return _kitti_rig(path, cameras)
    except CalibrationError as error:
        raise CalibrationError(f"{path}: {error}") from None


def read_lane_camera(path: Path, mount: Mount) -> LaneCamera:
    """From a ROS camera YAML, or the left camera of a KITTI calibration file."""
    if path.suffix.lower() not in _YAML:
        rig = read_rig(path)
        return LaneCamera.from_projection(rig.p_left, *mount, rig.size)
    try:
        projection, size = _ros_camera({path.stem: path}, path.stem)
    except CalibrationError as error:
        raise CalibrationError(f"{path}: {error}") from None
    return LaneCamera.from_projection(projection, *mount, size)


def write_rig(path: Path, rig: StereoRig) -> None:
    """Write the rig in KITTI's object dialect."""
    matrices = {"P2": rig.p_left, "P3": rig.p_right}
    lines = (f"{key}: {' '.join(map(repr, matrix.ravel().tolist()))}\n" for key, matrix in matrices.items())
    path.write_text("".join(lines) + ("S_rect_02: {} {}\n".format(*rig.size) if rig.size else ""), encoding="utf-8")


def _kitti_rig(path: Path, cameras: tuple[int, int]) -> StereoRig:
    entries: dict[str, list[list[str]]] = {}
    for _, line in read_lines(path):
        key, *fields = re.split(r"[\s:,;=]+", line)
        entries.setdefault(key.lower(), []).append([field for field in fields if field])

    def numbers(count: int, *keys: str) -> list[float]:
        found = [fields for key in keys for fields in entries.get(key.lower(), [])]
        if not found:
            raise CalibrationError(f"the key {' or '.join(keys)} is missing")
        if any(fields != found[0] for fields in found):
            raise CalibrationError(f"{' or '.join(keys)} is given twice, with different values")
        if len(found[0]) != count:
            raise CalibrationError(f"{' or '.join(keys)} has {len(found[0])} values, not {count}")
        try:
            return [float(field) for field in found[0]]
        except ValueError as error:
            raise CalibrationError(f"{' or '.join(keys)}: {error}") from None

    left, right = (numbers(12, f"P{camera}", f"P_rect_0{camera}") for camera in cameras)
    size = None
    if (key := f"S_rect_0{cameras[0]}").lower() in entries:
        width, height = numbers(2, key)
        if not (width.is_integer() and height.is_integer()):
            raise CalibrationError(f"{key} is {width} {height}, which is no image size")
        size = int(width), int(height)
    return StereoRig.from_projections(left, right, size)


def _ros_rig(path: Path) -> StereoRig:
    folder = path if path.is_dir() else path.parent
    pattern = "<side>" if path.is_dir() else re.sub("left|right", "<side>", path.stem.lower())
    if "<side>" not in pattern:
        raise CalibrationError("a camera YAML describes one camera; name the two left.yaml and right.yaml")
    files = {p.stem.lower(): p for p in folder.glob("*") if p.suffix.lower() in _YAML}
    (left, size), (right, _) = (_ros_camera(files, pattern.replace("<side>", s)) for s in ("left", "right"))
    return StereoRig.from_projections(left, right, size)


def _ros_camera(files: dict[str, Path], stem: str) -> tuple[Floats, tuple[int, int]]:
    if stem not in files:
        raise CalibrationError(f"{stem}.yaml is missing")
    text = read_text(files[stem])
    try:
        camera = yaml.safe_load(text) or {}
        projection = np.array(camera["projection_matrix"]["data"], np.float64).reshape(3, 4)
        return projection, (int(camera["image_width"]), int(camera["image_height"]))
    except KeyError as error:
        raise CalibrationError(f"the key {error.args[0]} is missing from {files[stem].name}") from None
    except (yaml.YAMLError, TypeError, ValueError, OverflowError) as error:
        cause = " ".join(str(error).split())
        raise CalibrationError(f"{files[stem].name} is no ROS camera YAML ({cause})") from None
