"""The network's outputs, in pixels, to detections in metres."""

import numpy as np

from ..arrays import Floats
from ..models.session import Arrays
from .boxes import as_vector, wrap_angle
from .card import StereoCard
from .overlap import iou_2d
from .result import Detection
from .rig import StereoRig
from .view import View

MIN_SCORE = 0.05
MIN_DISPARITY = 3.0
"""In the network's pixels. Below it, a matching error of 0.3 px is over a tenth of the depth."""
_MIN_SHOWN = 0.25
_DUPLICATE_IOU = 0.6
_SIZE_FROM_DEPTH = np.array([0.3, 0.2, 0.5])
"""How far the length, width and height follow the scale that stereo measures, against the network's guess."""


def usable_range(rig: StereoRig, scale: float) -> float:
    """In metres, for images that are resized by `scale`."""
    return rig.fx * rig.baseline * scale / MIN_DISPARITY


def decode(outputs: Arrays, view: View, rig: StereoRig, card: StereoCard) -> tuple[list[Detection], Arrays]:
    """Detections, best first, and the rows of the outputs that they came from.

    An object that stereo cannot place gets its depth from its apparent size, and is not trusted.
    """
    rows = _distinct(outputs["box"], outputs["score"])
    found = {name: outputs[name][rows] for name in _PER_OBJECT}
    apparent = float(view.camera[0]) * found["size"][:, 2] / found["height"]
    disparity = view.to_disparity(found["disparity"]) - rig.disparity_at_infinity + card.disparity_offset(rig)
    matched = (found["shown"] > _MIN_SHOWN) & (disparity * view.scale[0] > 0.5)
    depth = np.where(matched, rig.fx * rig.baseline / disparity.clip(min=1e-3), apparent)
    placed = matched & (depth <= usable_range(rig, float(view.scale[0])))

    centre = rig.unproject(view.to_image(found["centre"]), depth)
    size = found["size"] * (depth / apparent).clip(0.8, 1.25)[:, None] ** _SIZE_FROM_DEPTH
    yaw = np.arctan2(found["facing"][:, 1], found["facing"][:, 0]) + np.arctan2(centre[:, 0], centre[:, 2])
    corners = found["box"].reshape(-1, 2, 2).clip(0.5 * view.scale, view.size - 0.5 * view.scale)
    boxes = view.to_image(corners).reshape(-1, 4)
    detections = [
        Detection(
            center=as_vector(centre[i]),
            size=as_vector(size[i]),
            yaw=wrap_angle(float(yaw[i])),
            label=card.classes[found["label"][i]],
            score=float(found["score"][i]),
            box2d=tuple(boxes[i].tolist()),
            trusted=bool(placed[i]),
        )
        for i in range(len(rows))
    ]
    return detections, found


_PER_OBJECT = (
    *("label", "score", "box", "centre", "height", "size", "facing"),
    *("disparity", "spread", "mismatch", "shown", "object_distance"),
)


def _distinct(boxes: Floats, scores: Floats) -> list[int]:
    overlap = (iou_2d(boxes[:, None], boxes[None]) > _DUPLICATE_IOU).tolist()
    kept: list[int] = []
    for row in np.argsort(-scores, kind="stable").tolist():
        if scores[row] >= MIN_SCORE and not any(overlap[row][other] for other in kept):
            kept.append(row)
    return kept
