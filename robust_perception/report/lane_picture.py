"""A lane result as a picture: the markings and the centre, each inside its bounds."""

import numpy as np

from ..arrays import Floats, Image
from ..frames import LaneFrame
from ..lane.checks import TOLERANCE_PX
from ..lane.perception import frame_rows
from ..lane.result import LaneResult
from ..lane.strip import WIDTH, rescaled
from . import pen

_WIDTH, _HEIGHT, _GAUGE_WIDTH = 900, 506, 340
_BOUNDS = (40, 200, 255)


def draw_lane(frame: LaneFrame, result: LaneResult) -> Image:
    picture, scale = pen.fitted(frame.image, _WIDTH, _HEIGHT)
    if result.processed:
        colour, rows = pen.GREEN if result.verdict.trusted else pen.RED, frame_rows(len(frame.image))

        def points(quantity: str, part: str) -> Floats:
            return rescaled(np.column_stack([[getattr(item, part) for item in result.line(quantity)], rows]), scale)

        pen.tint(picture, np.vstack([points("left", "value"), points("right", "value")[::-1]]), colour, 0.18)
        for quantity in ("left", "center", "right"):
            band = np.vstack([points(quantity, "lower"), points(quantity, "upper")[::-1]])
            pen.tint(picture, band, _BOUNDS, 0.6)
            pen.line(picture, points(quantity, "value"), colour)
    pen.banner(picture, result.verdict.trusted, ", ".join(result.verdict.reasons))
    return np.hstack([picture, _gauge(result, len(picture), frame.image.shape[1] / WIDTH)])


def describe_lane(result: LaneResult) -> str:
    if not result.processed:
        return ""
    centre = result.center_px
    text = (
        f"centre {centre.value:.1f} px, within [{centre.lower:.1f}, {centre.upper:.1f}] at epsilon {result.epsilon:g}"
    )
    if offset := result.affordances.get("offset_m"):
        text += f"; {abs(offset.value):.2f} m to the {'left' if offset.value > 0 else 'right'}"
    return text


def _gauge(result: LaneResult, height: int, scale: float) -> Image:
    """The centre's bounds at each row, magnified, between the tolerances."""
    gauge, middle = np.full((height, _GAUGE_WIDTH, 3), pen.DARK, np.uint8), _GAUGE_WIDTH / 2
    pen.note(gauge, f"bounds on the centre at epsilon {result.epsilon:g}, magnified", 14, 22)
    zoom = 0.3 * _GAUGE_WIDTH / (TOLERANCE_PX * scale)
    for side in (-1, 1):
        x = middle + side * zoom * TOLERANCE_PX * scale
        pen.line(gauge, np.array([(x, 36), (x, height - 30)]), pen.GREY)
        pen.note(gauge, f"{side * TOLERANCE_PX * scale:+.0f} px", x - 20, height - 12)
    centres = result.line("center") if result.processed else []
    for y, item in zip(np.linspace(0.2, 0.82, len(centres)) * height, centres, strict=True):
        low, high = (middle + zoom * (end - item.value) for end in (item.lower, item.upper))
        pen.tint(gauge, np.array([(low, y - 7), (high, y - 7), (high, y + 7), (low, y + 7)]), _BOUNDS, 0.85)
        pen.line(gauge, np.array([(middle, y - 11), (middle, y + 11)]), (255, 255, 255))
        pen.note(gauge, f"{item.lower:.1f} to {item.upper:.1f}", middle - 42, y - 16)
    return gauge
