"""Calibration files: KITTI's four dialects, and ROS camera YAML."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from ..errors import CalibrationError, ImageError
from ..lane.ground import LaneCamera, Mount
from ..rectify import Rectifier, Size
from ..stereo.rig import StereoRig
from .text import MAX_SETTINGS_BYTES, read_lines, read_yaml

_YAML = (".yaml", ".yml")
COLOUR_CAMERAS = (2, 3)


def read_rig(path: Path, cameras: tuple[int, int] = COLOUR_CAMERAS) -> StereoRig:
    """Read a KITTI calibration file, or ROS's `left.yaml` and `right.yaml` (give either, or their folder).

    `cameras` picks KITTI's pair: 2 and 3 are colour, 0 and 1 grey.
    """
    with _naming(path):
        left, right = _pair(path, cameras)
        return StereoRig.from_projections(left.projection(), right.projection(), left.size())


def read_rectifiers(path: Path, cameras: tuple[int, int] = COLOUR_CAMERAS) -> list[Rectifier]:
    """Of KITTI's dialects, only `calib_cam_to_cam.txt` describes the raw images."""
    with _naming(path):
        return [camera.rectifier() for camera in _pair(path, cameras)]


def read_lane_camera(path: Path, mount: Mount) -> LaneCamera:
    """From a ROS camera YAML, or the left camera of a pair."""
    with _naming(path):
        camera = _single(path)
        projection, size = camera.projection(), camera.size()
    return LaneCamera.from_projection([projection[:4], projection[4:8]], *mount, size)


def read_rectifier(path: Path) -> Rectifier:
    with _naming(path):
        return _single(path).rectifier()


def write_rig(path: Path, rig: StereoRig) -> None:
    """Write the rig in KITTI's object dialect."""
    matrices = {"P2": rig.p_left, "P3": rig.p_right}
    lines = (f"{key}: {' '.join(map(repr, matrix.ravel().tolist()))}\n" for key, matrix in matrices.items())
    path.write_text("".join(lines) + ("S_rect_02: {} {}\n".format(*rig.size) if rig.size else ""), encoding="utf-8")


class _Camera(Protocol):
    def projection(self) -> list[float]: ...

    def size(self) -> Size | None: ...

    def rectifier(self) -> Rectifier: ...


class _KittiCamera:
    def __init__(self, entries: dict[str, set[tuple[str, ...]]], number: int) -> None:
        self._entries, self._number = entries, number

    def projection(self) -> list[float]:
        return self._numbers(12, f"P{self._number}", f"P_rect_0{self._number}")

    def size(self) -> Size | None:
        return self._size("S_rect") if f"s_rect_0{self._number}" in self._entries else None

    def rectifier(self) -> Rectifier:
        k, d, r = (self._numbers(count, f"{key}_0{self._number}") for key, count in (("K", 9), ("D", 5), ("R_rect", 9)))
        return Rectifier.of(k, d, r, self.projection(), "plumb_bob", self._size("S"), self._size("S_rect"))

    def _size(self, key: str) -> Size:
        width, height = self._numbers(2, f"{key}_0{self._number}")
        if not (width.is_integer() and height.is_integer()):
            raise CalibrationError(f"{key}_0{self._number} is {width} {height}, which is no image size")
        return int(width), int(height)

    def _numbers(self, count: int, *keys: str) -> list[float]:
        found, name = {fields for key in keys for fields in self._entries.get(key.lower(), ())}, " or ".join(keys)
        if not found:
            raise CalibrationError(f"the key {name} is missing")
        if len(found) > 1:
            raise CalibrationError(f"{name} is given twice, with different values")
        if len(fields := found.pop()) != count:
            raise CalibrationError(f"{name} has {len(fields)} values, not {count}")
        try:
            return [float(field) for field in fields]
        except ValueError as error:
            raise CalibrationError(f"{name}: {error}") from None


class _RosCamera:
    def __init__(self, path: Path) -> None:
        self._name, self._values = path.name, read_yaml(path)

    def projection(self) -> list[float]:
        if len(values := self._matrix("projection_matrix")) != 12:
            raise CalibrationError(f"the projection_matrix of {self._name} has {len(values)} values, not 12")
        return values

    def size(self) -> Size:
        with self._reading():
            return int(self._values["image_width"]), int(self._values["image_height"])

    def rectifier(self) -> Rectifier:
        k, d, r = map(self._matrix, ("camera_matrix", "distortion_coefficients", "rectification_matrix"))
        model = self._values.get("distortion_model")
        return Rectifier.of(
            k, d, r, self.projection(), model if isinstance(model, str) else "", self.size(), self.size()
        )

    def _matrix(self, key: str) -> list[float]:
        with self._reading():
            return [float(value) for value in self._values[key]["data"]]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            raise CalibrationError(f"the key {error.args[0]} is missing from {self._name}") from None
        except (TypeError, ValueError, OverflowError) as error:
            raise CalibrationError(f"{self._name} is no ROS camera YAML ({error})") from None


def _pair(path: Path, cameras: tuple[int, int]) -> list[_Camera]:
    if not path.is_dir() and path.suffix.lower() not in _YAML:
        entries: dict[str, set[tuple[str, ...]]] = {}
        for _, line in read_lines(path, MAX_SETTINGS_BYTES):
            key, *fields = re.split(r"[\s:,;=]+", line)
            entries.setdefault(key.lower(), set()).add(tuple(field for field in fields if field))
        return [_KittiCamera(entries, number) for number in cameras]
    pattern = "<side>" if path.is_dir() else re.sub("left|right", "<side>", path.stem.lower())
    if "<side>" not in pattern:
        raise CalibrationError("a camera YAML describes one camera; name the two left.yaml and right.yaml")
    files = {p.stem.lower(): p for p in (path if path.is_dir() else path.parent).glob("*") if p.suffix.lower() in _YAML}
    stems = [pattern.replace("<side>", side) for side in ("left", "right")]
    if missing := [stem for stem in stems if stem not in files]:
        raise CalibrationError(f"{missing[0]}.yaml is missing")
    return [_RosCamera(files[stem]) for stem in stems]


def _single(path: Path) -> _Camera:
    return _RosCamera(path) if path.suffix.lower() in _YAML else _pair(path, COLOUR_CAMERAS)[0]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (CalibrationError, ImageError) as error:
        raise CalibrationError(f"{path}: {error}") from None
