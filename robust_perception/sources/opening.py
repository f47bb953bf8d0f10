"""Recognising a SOURCE by its content."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CalibrationError, InputError
from ..frames import LaneFrame, StereoFrame
from ..images import list_images
from ..lane.ground import NOMINAL_HEIGHT, LaneCamera, Mount
from . import video
from .base import Source
from .calibration import read_lane_camera, read_rectifier, read_rectifiers, read_rig
from .derived import rectified, side_by_side
from .kitti import KittiFolder, find_layout, list_entries
from .pairing import MAX_GAP_MS
from .tusimple import LaneEntry, LaneFolder, label_files, lane_entries

if TYPE_CHECKING:
    from .bag import Bag

_ROS1_SUFFIXES, _ROS2_SUFFIXES = (".bag", ".active"), (".mcap", ".db3")


@dataclass(frozen=True)
class Choices:
    """The options that say how to read a source."""

    split: str | None = None
    calibration: Path | None = None
    left_topic: str | None = None
    right_topic: str | None = None
    max_gap_ms: float | None = None
    rectify: bool = False
    topic: str | None = None
    mount: Mount | None = None
    """With one, single frames have a camera: from `calibration`, or from a bag's CameraInfo."""


_UNAIDED = Choices()


def open_stereo(path: Path, choices: Choices = _UNAIDED) -> Source[StereoFrame]:
    return _stereo(path, _open_bag(path, choices), choices)


def open_lane(path: Path, choices: Choices = _UNAIDED) -> Source[LaneFrame]:
    return _lane(path, _open_bag(path, choices), choices)


def open_either(path: Path, choices: Choices) -> Source[StereoFrame | LaneFrame]:
    """Pairs where the source holds them, and single frames otherwise."""
    bag = _open_bag(path, choices)  # once only: opening a bag that is cut short reads all of it
    paired = len(bag.cameras) > 1 and not choices.topic if bag else path.is_dir() and find_layout(path)
    if paired or choices.left_topic or choices.right_topic:
        return _stereo(path, bag, choices)
    if choices.calibration and not bag:
        with suppress(InputError):
            pairs = _stereo(path, None, choices)
            if isinstance(next(iter(pairs), None), StereoFrame):
                return pairs
    # Only the calibration is passed on; the lane node takes the height as a parameter.
    if bag or choices.calibration:
        try:
            return _lane(path, bag, replace(choices, mount=Mount(NOMINAL_HEIGHT)))
        except CalibrationError:  # a single camera does without a usable CameraInfo
            if choices.calibration:
                raise
    return _lane(path, bag, choices)


def _stereo(path: Path, bag: "Bag | None", choices: Choices) -> Source[StereoFrame]:
    calibration, gap_ms = choices.calibration, MAX_GAP_MS if choices.max_gap_ms is None else choices.max_gap_ms
    if bag:
        from .decoders import PairDecoder
        from .stereo_bag import StereoBag

        return StereoBag(
            bag, PairDecoder(calibration, choices.rectify), choices.left_topic, choices.right_topic, gap_ms
        )
    if path.is_dir() and find_layout(path):
        return KittiFolder(path, choices.split, calibration, choices.rectify)
    if (singles := _single_frames(path, choices.split, None)) is None:
        raise InputError(f"{path}: neither a bag, a KITTI folder, a folder with left/ and right/, nor a video")
    if calibration is None:
        raise CalibrationError(f"{path} holds single frames; if each is two views side by side, give --calibration")
    if (rig := read_rig(calibration)).size is None:
        raise CalibrationError(
            f"{path} holds single frames. If each is two views side by side, state one view's size in "
            f"{calibration}: `S_rect_02: WIDTH HEIGHT`"
        )
    return side_by_side(singles, rig, read_rectifiers(calibration) if choices.rectify else [])


def _lane(path: Path, bag: "Bag | None", choices: Choices) -> Source[LaneFrame]:
    calibration, mount = choices.calibration, choices.mount
    if calibration and not (mount or choices.rectify):
        raise CalibrationError("metres need the camera's height as well as its calibration; give --height")
    if bag:
        from .decoders import LaneDecoder
        from .lane_bag import LaneBag

        return LaneBag(bag, LaneDecoder(calibration, mount, choices.rectify), choices.topic)
    if (mount or choices.rectify) and not calibration:
        need = (
            "metres need the camera's calibration as well as its height" if mount else "--rectify needs a calibration"
        )
        raise CalibrationError(f"{need}; give --calibration")
    frames = _single_frames(
        path, choices.split, read_lane_camera(calibration, mount) if calibration and mount else None
    )
    if frames is None:
        raise InputError(f"{path}: neither a bag, a TuSimple or KITTI folder, a folder of images nor a video")
    return rectified(frames, read_rectifier(calibration)) if calibration and choices.rectify else frames


def _single_frames(path: Path, split: str | None, camera: LaneCamera | None) -> Source[LaneFrame] | None:
    """Of a folder of pairs, the left views."""
    if path.suffix.lower() in video.SUFFIXES and path.is_file():
        return video.Video(path, camera)
    if path.is_dir() and not (label_files(path) or list_images(path)) and (layout := find_layout(path)):
        pairs = list_entries(layout, split, None)
        return LaneFolder([LaneEntry(pair.name, pair.left, None, pair.stamp_ns) for pair in pairs], camera)
    entries = lane_entries(path, split)
    return LaneFolder(entries, camera) if entries else None


def _open_bag(path: Path, choices: Choices) -> "Bag | None":
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_file():
        files = [path] if path.suffix in (*_ROS1_SUFFIXES, *_ROS2_SUFFIXES) else []
    elif (path / "metadata.yaml").is_file() and path.suffix != ".bag":
        files = [path]
    else:
        files = sorted(file for file in path.glob("[!.]*") if file.suffix in _ROS2_SUFFIXES)
    if not files:
        return None
    if choices.split:
        raise InputError(f"{path} is a bag, and has no splits")
    # Building the message types takes a third of a second, which folders can do without.
    from .bag import Bag

    return Bag(path, files)
