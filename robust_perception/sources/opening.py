"""Recognising a SOURCE by its content."""

from pathlib import Path

from ..errors import InputError
from ..frames import StereoFrame
from .base import Source
from .calibration import read_rig
from .kitti import KittiFolder, find_layout
from .pairing import MAX_GAP_MS

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")


def open_stereo(
    path: Path,
    split: str | None = None,
    calibration: Path | None = None,
    left_topic: str | None = None,
    right_topic: str | None = None,
    max_gap_ms: float | None = None,
) -> Source[StereoFrame]:
    if files := bag_files(path):
        # Building the message types takes a third of a second, which folders can do without.
        from .bag import Bag
        from .stereo_bag import StereoBag

        if split:
            raise InputError(f"{path} is a bag, and has no splits")
        rig = read_rig(calibration) if calibration else None
        return StereoBag(
            Bag(path, files), rig, left_topic, right_topic, MAX_GAP_MS if max_gap_ms is None else max_gap_ms
        )
    if path.is_dir() and find_layout(path):
        return KittiFolder(path, split, calibration)
    raise InputError(f"{path}: neither a bag nor a KITTI folder (one with image_2 or image_02 in it)")


def bag_files(path: Path) -> list[Path]:
    """What to give to rosbags; nothing if `path` is no bag."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.name == "metadata.yaml":
        path = path.parent
    if (path / "metadata.yaml").is_file() or (path.is_file() and path.suffix in _BAG_SUFFIXES):
        return [path]
    return sorted(file for file in path.glob("[!.]*") if file.suffix in _BAG_SUFFIXES[1:])
