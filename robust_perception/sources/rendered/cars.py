"""Cars, built from panels. A car's x points forward and its y down, from the ground under its middle."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from ...arrays import Floats
from ...stereo.boxes import Vector
from .panels import Panel, Texture
from .sketch import Sketch

_PAINTS = [
    *((222, 222, 218), (176, 172, 168), (110, 106, 104), (44, 40, 40), (40, 36, 170)),
    *((140, 74, 30), (70, 84, 40), (150, 176, 196), (186, 140, 86), (40, 150, 214)),
]
# From the tail to the nose, as shares of the length: where the rear window, the roof and the screen start and end.
_CABINS = [(0.13, 0.29, 0.58, 0.75), (0.02, 0.14, 0.56, 0.76), (0.015, 0.09, 0.6, 0.76)]
_GLASS, _RUBBER, _SILL = (62, 52, 42), 22, 0.86


@dataclass(frozen=True)
class Car:
    size: Vector
    panels: list[Panel]
    """In painting order."""
    shadow: Panel


def make_car(rng: np.random.Generator) -> Car:
    bulk = rng.normal()
    length, width, height = (4.1, 1.68, 1.5) + bulk * np.array([0.25, 0.05, 0.04]) + rng.normal(0, (0.1, 0.03, 0.05))
    paint = np.array(_PAINTS[rng.integers(len(_PAINTS))]) * rng.uniform(0.85, 1.1)
    cabin, belt = _CABINS[rng.integers(len(_CABINS))], rng.uniform(0.36, 0.42)
    # The outline from the side, in shares of the length and of the height below the roof.
    outline = np.array(
        [(0, 1), (0, belt + 0.02), *zip(cabin, (belt, 0, 0, belt), strict=True), (1, belt + 0.14), (1, 1)]
    )
    points = np.column_stack([(outline[:, 0] - 0.5) * length, (outline[:, 1] - 1) * height, np.zeros(len(outline))])
    half, up = np.array([0, 0, width / 2]), np.array([0, -height, 0])

    def lid() -> Texture:
        return Sketch(64, 48, paint * 0.9 + 34).finish(rng, 0.05)

    faces = [
        _end(rng, paint, False),
        lid(),
        _window(rng, paint),
        lid(),
        _window(rng, paint),
        lid(),
        _end(rng, paint, True),
    ]
    skin = []
    for index, ((start, end), texture) in enumerate(zip(pairwise(points), faces, strict=True)):
        top, bottom, side = (end, start, half) if index < 4 else (start, end, -half)
        overlap = 0.02 * (bottom - top) / np.linalg.norm(bottom - top)
        skin.append(Panel(texture, top + side - overlap, -2 * side, bottom - top + 2 * overlap))

    profile, forward = _profile(rng, paint, outline, length / height), np.array([length, 0, 0])
    right, left = Texture(profile), Texture(np.ascontiguousarray(profile[:, ::-1]))
    sides = [
        Panel(right, up - forward / 2 - half, forward, -up, 0.95),
        Panel(left, up + forward / 2 + half, -forward, -up, 0.8),
    ]
    order = [skin[i] for i in (1, 5, 2, 4, 3, 0, 6)]
    return Car((float(length), float(width), float(height)), [*order, *sides], shadow(length + 0.9, width + 0.9, 225))


def shadow(length: float, width: float, darkness: int) -> Panel:
    pixels = np.zeros((32, 64, 4), np.uint8)
    pixels[5:-5, 6:-6] = (14, 10, 8, darkness)
    texture = Texture(np.asarray(cv2.GaussianBlur(pixels, (0, 0), 2), np.uint8))
    return Panel(texture, np.array([-length / 2, 0, width / 2]), np.array([length, 0, 0]), np.array([0, 0, -width]))


def _profile(rng: np.random.Generator, paint: Floats, outline: Floats, aspect: float) -> np.typing.NDArray[np.uint8]:
    sketch = Sketch(384, 144)
    sketch.polygon(np.minimum(outline, (1, _SILL)), paint)
    (tail, belt), (roof_rear, _), (roof_front, _), (screen, _) = outline[2:6]
    glass = [(tail + 0.06, belt), (roof_rear + 0.03, 0.07), (roof_front - 0.01, 0.07), (screen - 0.035, belt)]
    sketch.polygon(glass, _GLASS)
    for door in (roof_rear + 0.5 * (roof_front - roof_rear), roof_rear + 0.04):
        sketch.rectangle(door - 0.009, 0.05, door + 0.009, belt, paint * 0.55)
        sketch.rectangle(door, belt, door + 0.002, 0.8, paint * 0.45)
        sketch.rectangle(door + 0.025, belt + 0.08, door + 0.065, belt + 0.1, paint * 0.45)
    sketch.rectangle(0.02, belt + 0.04, 0.8, belt + 0.05, paint + 40)
    sketch.rectangle(0, _SILL - 0.06, 1, _SILL, paint * 0.35)
    sketch.ellipse(screen - 0.05, belt - 0.02, 0.02, 0.04, paint * 0.6)
    sketch.polygon([(0, belt + 0.05), (0.07, belt + 0.07), (0.05, belt + 0.16), (0, belt + 0.17)], (30, 24, 190))
    sketch.polygon([(1, belt + 0.16), (0.92, belt + 0.14), (0.94, belt + 0.23), (1, belt + 0.24)], 235)
    for axle in (0.19, 0.81):
        for radius, drop, colour in (
            (0.235, 0.765, 10),
            (0.205, 0.795, _RUBBER + 8),
            (0.13, 0.795, 170),
            (0.04, 0.795, 70),
        ):
            sketch.ellipse(axle, drop, radius / aspect, radius, colour)
        for angle in np.arange(5) * 2 * np.pi / 5:
            sketch.ellipse(
                axle + 0.085 * np.cos(angle) / aspect,
                0.795 + 0.085 * np.sin(angle),
                0.027 / aspect,
                0.027,
                45,
            )
    sketch.finish(rng, 0.06, 1.15, 0.75)
    return sketch.pixels


def _window(rng: np.random.Generator, paint: Floats) -> Texture:
    sketch = Sketch(128, 64, paint)
    sketch.polygon([(0.13, 0.1), (0.87, 0.1), (0.95, 0.92), (0.05, 0.92)], np.multiply(_GLASS, 1.4))
    for seat in (0.32, 0.68):
        sketch.ellipse(seat, 0.66, 0.07, 0.24, np.multiply(_GLASS, 0.7))
    return sketch.finish(rng, 0.08, 1.15, 0.8)


def _end(rng: np.random.Generator, paint: Floats, front: bool) -> Texture:
    sketch = Sketch(192, 108)
    for wheel in (0.02, 0.85):
        sketch.rectangle(wheel, 0.6, wheel + 0.13, 1, _RUBBER)
    sketch.rectangle(0, 0, 1, 0.76, paint)
    sketch.rectangle(0, 0.42, 1, 0.44, paint * 0.45)
    sketch.rectangle(0.02, 0.64, 0.98, 0.8, 34)
    lamp, plate = rng.uniform(0.17, 0.26), 0.47 if front else rng.choice([0.2, 0.48])
    for edge, inward in ((0.01, lamp), (0.99, -lamp)):
        corners = [(edge, 0.05), (edge + inward, 0.1), (edge + 0.9 * inward, 0.27), (edge, 0.27)]
        sketch.polygon(corners, (240, 240, 232) if front else (34, 26, 196))
    if front:
        sketch.rectangle(0.3, 0.1, 0.7, 0.32, 26)
    sketch.rectangle(0.35, plate, 0.65, plate + 0.13, 236)
    for letter in np.arange(0.375, 0.62, 0.037):
        sketch.rectangle(letter, plate + 0.03, letter + rng.uniform(0.008, 0.02), plate + 0.1, 40)
    return sketch.finish(rng, 0.05, 1.05, 0.8)
