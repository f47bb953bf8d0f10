"""A stereo result as a picture: 3D boxes on the left view, beside a bird's-eye view."""

from collections import Counter

import numpy as np

from ..arrays import Floats, Image
from ..frames import StereoFrame
from ..stereo.boxes import EDGES
from ..stereo.result import Detection, StereoResult
from . import pen

_WIDTH, _HEIGHT, _PLAN_WIDTH = 1000, 480, 240
_FRONT = [0, 1, 5, 4]


def draw_stereo(frame: StereoFrame, result: StereoResult) -> Image:
    """A flagged frame shows its right view too, since the fault may lie there."""
    picture, scale = pen.fitted(frame.left, _WIDTH, _HEIGHT)
    for item in sorted(result.objects, key=lambda item: -item.center[2]):
        pixels = (item.pixels(frame.rig) + 0.5) * scale - 0.5
        pen.tint(picture, pixels[_FRONT], _colour(item), 0.25)
        for edge in EDGES:
            pen.line(picture, pixels[list(edge)], _colour(item), 1 + (item.center[2] < 20))
    taken: list[Floats] = []
    for item in sorted(result.objects, key=lambda item: item.center[2]):
        corner = item.pixels(frame.rig).min(axis=0) * scale
        text = f"{item.label} {item.center[2]:.1f} m"
        if all((abs(corner - other) > (7 * len(text), 16)).any() for other in taken):
            pen.caption(picture, text, corner[0], corner[1] - 3, _colour(item))
            taken.append(corner)
    pen.banner(picture, result.verdict.trusted, ", ".join(result.verdict.reasons))
    if not result.verdict.trusted:
        inset = pen.fitted(frame.right, picture.shape[1] // 3 + 1, picture.shape[0] // 3 + 1)[0]
        pen.caption(inset, "right view", 0, 0, (200, 200, 200))
        picture[-inset.shape[0] :, -inset.shape[1] :] = inset
    return np.hstack([picture, _plan(result.objects, len(picture))])


def describe_stereo(result: StereoResult) -> str:
    counts = Counter(item.label for item in result.objects)
    text = ", ".join(f"{count} {label}{'s' * (count > 1)}" for label, count in counts.items())
    return text or ("no road users" if result.verdict.trusted else "")


def _plan(objects: list[Detection], height: int) -> Image:
    plan = np.full((height, _PLAN_WIDTH, 3), pen.DARK, np.uint8)
    scale, origin = height / 66, np.array([_PLAN_WIDTH / 2, height - 6])

    def pixels(points: Floats) -> Floats:
        return np.asarray(origin + points * (scale, -scale))

    angles = np.linspace(0, np.pi, 40)
    for metres in (20, 40, 60):
        pen.line(plan, pixels(metres * np.column_stack([np.cos(angles), np.sin(angles)])), pen.GREY)
        pen.note(plan, f"{metres} m", _PLAN_WIDTH - 38, origin[1] - scale * metres + 4)
    pen.tint(plan, pixels(np.array([(0, 1.4), (-1.1, -1), (1.1, -1)])), (255, 255, 255), 1)
    for item in objects:
        base = item.corners[:4, ::2]
        pen.tint(plan, pixels(base), _colour(item), 0.4)
        pen.line(plan, pixels(base), _colour(item), closed=True)
        pen.line(plan, pixels(np.array([base.mean(axis=0), base[:2].mean(axis=0)])), (255, 255, 255))
    return plan


def _colour(item: Detection) -> pen.Colour:
    return pen.GREEN if item.trusted else pen.RED
