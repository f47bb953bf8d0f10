"""Recognising a SOURCE by its content."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CalibrationError, InputError
from ..frames import LaneFrame, StereoFrame
from ..lane.ground import NOMINAL_HEIGHT, Mount
from . import video
from .base import Source
from .calibration import read_lane_camera, read_rig
from .kitti import KittiFolder, find_layout
from .pairing import MAX_GAP_MS
from .tusimple import LaneFolder, lane_entries

if TYPE_CHECKING:
    from .bag import Bag

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")


def open_stereo(
    path: Path,
    split: str | None = None,
    calibration: Path | None = None,
    left_topic: str | None = None,
    right_topic: str | None = None,
    max_gap_ms: float | None = None,
    bag: "Bag | None" = None,
) -> Source[StereoFrame]:
    if bag := bag or _open_bag(path, split):
        from .stereo_bag import StereoBag

        rig = read_rig(calibration) if calibration else None
        return StereoBag(bag, rig, left_topic, right_topic, MAX_GAP_MS if max_gap_ms is None else max_gap_ms)
    if path.is_dir() and find_layout(path):
        return KittiFolder(path, split, calibration)
    raise InputError(f"{path}: neither a bag nor a KITTI folder (one with image_2 or image_02 in it)")


def open_lane(
    path: Path,
    split: str | None = None,
    calibration: Path | None = None,
    topic: str | None = None,
    mount: Mount | None = None,
    bag: "Bag | None" = None,
) -> Source[LaneFrame]:
    """With a `mount`, the frames have a camera: from `calibration`, or from a bag's CameraInfo."""
    if calibration and not mount:
        raise CalibrationError("metres need the camera's height as well as its calibration; give --height")
    camera = read_lane_camera(calibration, mount) if calibration and mount else None
    if bag := bag or _open_bag(path, split):
        from .lane_bag import LaneBag

        return LaneBag(bag, topic, camera, mount)
    if mount and not camera:
        raise CalibrationError("metres need the camera's calibration as well as its height; give --calibration")
    if path.suffix.lower() in video.SUFFIXES and path.is_file():
        return video.Video(path, camera)
    if entries := lane_entries(path, split):
        return LaneFolder(entries, camera)
    raise InputError(f"{path}: neither a bag, a TuSimple folder, a folder of images nor a video")


def open_either(
    path: Path,
    split: str | None,
    calibration: Path | None,
    topic: str | None,
    left_topic: str | None,
    right_topic: str | None,
    max_gap_ms: float | None,
) -> Source[StereoFrame | LaneFrame]:
    """Pairs where the source holds them, and single frames otherwise."""
    bag = _open_bag(path, split)  # once only: opening a bag that is cut short reads all of it
    paired = len(bag.cameras) > 1 and not topic if bag else path.is_dir() and find_layout(path)
    if paired or left_topic or right_topic:
        return open_stereo(path, split, calibration, left_topic, right_topic, max_gap_ms, bag)
    # Only the calibration is passed on; the lane node takes the height as a parameter.
    if bag or calibration:
        try:
            return open_lane(path, split, calibration, topic, Mount(NOMINAL_HEIGHT), bag)
        except CalibrationError:  # a single camera does without a usable CameraInfo
            if calibration:
                raise
    return open_lane(path, split, None, topic, bag=bag)


def _open_bag(path: Path, split: str | None) -> "Bag | None":
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.name == "metadata.yaml":
        path = path.parent
    if path.suffix in _BAG_SUFFIXES if path.is_file() else (path / "metadata.yaml").is_file() and path.suffix != ".bag":
        files = [path]
    elif not (files := sorted(file for file in path.glob("[!.]*") if file.suffix in _BAG_SUFFIXES[1:])):
        return None
    if split:
        raise InputError(f"{path} is a bag, and has no splits")
    # Building the message types takes a third of a second, which folders can do without.
    from .bag import Bag

    return Bag(path, files)
