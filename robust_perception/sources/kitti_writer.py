"""Writing frames in KITTI's object layout."""

from collections.abc import Iterable
from pathlib import Path

from ..frames import StereoFrame
from ..images import write_image
from .calibration import write_rig
from .kitti_labels import KittiObject, write_objects


def write_kitti_frame(root: Path, frame: StereoFrame, labels: Iterable[KittiObject] | None = None) -> None:
    """Losslessly, so that `root` is again a source."""
    write_image(root / "image_2" / f"{frame.name}.png", frame.left)
    write_image(root / "image_3" / f"{frame.name}.png", frame.right)
    (root / "calib").mkdir(exist_ok=True)
    write_rig(root / "calib" / f"{frame.name}.txt", frame.rig)
    if labels is not None:
        write_objects(root / "label_2" / f"{frame.name}.txt", labels)


def write_kitti_folder(root: Path, frames: Iterable[StereoFrame]) -> int:
    """With `times.txt` for the frames of a recording. Returns the number of frames."""
    count = 0
    for frame in frames:
        write_kitti_frame(root, frame)
        count += 1
        if frame.stamp_ns is not None:
            with (root / "times.txt").open("a", encoding="utf-8") as times:
                print("{}.{:09d}".format(*divmod(frame.stamp_ns, 10**9)), file=times)
    return count
