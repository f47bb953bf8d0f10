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
        (root / "label_2").mkdir(exist_ok=True)
        write_objects(root / "label_2" / f"{frame.name}.txt", labels)
