"""From a point on an object's surface to the middle of its 3D box.

An object's disparity is that of the middle of its box. A point on its surface is nearer, by a ratio
that follows from the box's shape alone, so every matched point gives an estimate of it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ...stereo.view import STRIDE
from .objects import VOTERS, Shape
from .ops import box_axes, grid_points, sample, softmax


class Surface(NamedTuple):
    ratio: Tensor
    """(K, P): depth of the box's surface under each point, over the depth of its middle."""
    along: Tensor
    """Where on the box that is, from -1 at the rear to 1 at the front."""
    across: Tensor
    up: Tensor


def apparent_depth(shape: Shape, camera: Tensor) -> Tensor:
    """(K, 1): the depth at which the 3D box would look as large as it does."""
    return camera[:, :1] * shape.size[:, 2:] / shape.height[:, None]


def cast(shape: Shape, camera: Tensor, x: Tensor, y: Tensor) -> Surface:
    """Cast the rays through (K, P) pixels onto the upright sides of each box."""
    focal, cx = camera[:, :1], camera[:, 1:2]
    depth, bearing, ray = apparent_depth(shape, camera), (shape.centre[:, :1] - cx) / focal, (x - cx) / focal
    norm = (1 + bearing * bearing).rsqrt()
    cos = (shape.facing[:, :1] - shape.facing[:, 1:] * bearing) * norm
    sin = (shape.facing[:, 1:] + shape.facing[:, :1] * bearing) * norm

    # Along each of the box's two axes, a ray is at `slope * ratio - middle`, in half sizes.
    half = shape.size[:, :2, None] / (2 * depth[:, :, None])
    slope = torch.stack([cos * ray - sin, sin * ray + cos], dim=1) / half
    middle = torch.stack([cos * bearing - sin, sin * bearing + cos], dim=1) / half
    side = torch.where(slope < 0, -1.0, 1.0).to(slope.dtype)
    entry = ((middle - side) / (slope + 1e-4 * side)).amax(dim=1)
    reach = half[:, 0] * sin.abs() + half[:, 1] * cos.abs()
    ratio = torch.minimum(torch.maximum(entry, 1 - reach), 1 + reach).clamp(min=0.25)
    along, across = (slope * ratio[:, None] - middle).clamp(-1.5, 1.5).unbind(1)
    cy = camera[:, 2:3]
    up = 2 * (shape.centre[:, 1:] - cy - (y - cy) * ratio) / shape.height[:, None]
    return Surface(ratio, along, across, up.clamp(-1.5, 1.5))


def first_guess(shape: Shape, votes: Tensor, dense: Tensor, view: Tensor, camera: Tensor) -> Tensor:
    """(K,) disparities: the mode of what the dense map says inside each box.

    Points that agree with the object's apparent size count for more, which tells it from an occluder.
    """
    x, y = grid_points(*box_axes(shape.box, VOTERS, VOTERS, grow=0.9))
    guesses = sample(dense, view, x / STRIDE, y / STRIDE)[..., 0] * cast(shape, camera, x, y).ratio
    expected = camera[:, :1] * camera[:, 3:] / apparent_depth(shape, camera)
    spread = 1 + 0.1 * expected
    unmatched = (x < expected).to(x.dtype)
    weights = softmax(votes - 3 * unmatched - 1.5 * (((guesses - expected) / spread) ** 2).log1p(), 1)
    agreement = 1 / (1 + ((guesses[:, :, None] - guesses[:, None]) / spread[:, :, None]) ** 2)
    weights = weights * (agreement * weights[:, None]).sum(2) ** 2
    return (weights * guesses).sum(1) / weights.sum(1)
