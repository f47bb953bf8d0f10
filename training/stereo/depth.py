"""Each object's disparity, to a fraction of a pixel.

An object's disparity is that of the middle of its 3D box. A point on its surface is nearer, by a
ratio that follows from the box's shape alone, so every matched point gives an estimate of it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...stereo.view import STRIDE
from .objects import VOTERS, Shape
from .ops import box_axes, grid_points, sample, sample_rows, softmax

ROWS, COLUMNS = 20, 32
REACH = 8
"""Hypotheses on each side of the first guess."""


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


class Depth(NamedTuple):
    disparity: Tensor
    spread: Tensor
    """The scale of a Laplace distribution on the disparity, in pixels."""


class Aligner(nn.Module):
    """Matches a grid of patches on each box across the views, then learns which to believe.

    A small network weighs the patches (occluders, glass and background count for little) and says
    how far inside the box the surface lies at each.
    """

    def __init__(self) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.tensor(2.5))
        self.judge = nn.Sequential(
            *(nn.Conv2d(16, 32, 1), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, padding=2, dilation=2), nn.ReLU()),
            nn.Conv2d(32, 3, 1),
        )

    def forward(
        self,
        left: Tensor,
        right: Tensor,
        dense: Tensor,
        view: Tensor,
        shape: Shape,
        camera: Tensor,
        guess: Tensor,
    ) -> Depth:
        """Refine (K,) guesses on (N, H, W) grey images, given their dense disparity."""
        guess = guess[:, None]
        step = 0.45 + 0.01 * guess.abs()
        offsets = torch.arange(-REACH, REACH + 1, dtype=guess.dtype, device=guess.device)
        cost, texture, grey = _cost_volume(left, right, view, shape, camera, guess + step * offsets)
        belief = softmax(-self.sharpness.exp() * cost, 1)
        shift = (belief * offsets[:, None]).sum(1)
        doubt = ((belief * (offsets[:, None] - shift[:, None]) ** 2).sum(1) + 0.1).log()
        mismatch = (belief * cost).sum(1)

        x, y = grid_points(*box_axes(shape.box, ROWS // 2, COLUMNS // 2))
        surface, depth = cast(shape, camera, x, y), apparent_depth(shape, camera)
        coarse = sample(dense, view, x / STRIDE, y / STRIDE)[..., 0] * surface.ratio
        whole = [(shape.height[:, None] / 48).log(), shape.size[:, :1] / 2 - 1.5, shape.facing[:, 1:]]
        clues = [
            *(shift / 4, shift.abs() / 4, doubt / 2, 2 * mismatch, (texture + 0.003).log() / 2 + 1.5),
            *(cost.mean(1) - mismatch, ((coarse - guess) / (8 * step)).tanh(), grey / 128 - 1),
            *(surface.along, surface.across.abs(), surface.up, (surface.ratio - 1) * depth / 2),
            (x * surface.ratio < guess).to(x.dtype),
            *(clue.expand_as(x) for clue in whole),
        ]
        judged = self.judge(torch.stack(clues, dim=1).unflatten(2, (ROWS // 2, COLUMNS // 2)))
        trust, inset, noise = judged.flatten(2).unbind(1)

        estimates = (guess + step * shift) * (1 + (0.15 + 0.5 * inset) / (depth * surface.ratio))
        unit = 0.15 + 0.15 * guess.abs() / depth  # a matching error in pixels, and a shape error in metres
        prior = weights = softmax(2 * trust - doubt, 1)
        for _ in range(3):
            residual = (estimates - (weights * estimates).sum(1, keepdim=True)) / unit
            weights = prior / (1 + residual**2 / 9)
            weights = weights / weights.sum(1, keepdim=True)
        scatter = (prior * residual.abs()).sum(1).detach()
        spread = unit[:, 0] * (0.3 + (0.3 + 0.3 * scatter) * (weights.detach() * noise).sum(1).exp())
        return Depth((weights * estimates).sum(1), spread)


def _cost_volume(
    left: Tensor, right: Tensor, view: Tensor, shape: Shape, camera: Tensor, hypotheses: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The (K, D, P) cost of each hypothesis at each patch; the patches' (K, P) texture and grey level."""
    _, height, width = left.shape
    x, y = box_axes(shape.box, ROWS, COLUMNS + 1)
    ratio = cast(shape, camera, x, y[:, :1]).ratio
    rows = (view[:, None] * height + y.detach().clamp(min=0).clamp(max=height - 1).long()).flatten()

    def read(image: Tensor, columns: Tensor) -> Tensor:
        """(K, D, ROWS, COLUMNS + 1) values, at (K, D, COLUMNS + 1) columns of the box's rows."""
        lines = image.reshape(-1, width).index_select(0, rows).unflatten(0, (-1, ROWS))
        values = sample_rows(lines, columns.flatten(1)[:, None])
        return torch.unflatten(values, 2, (-1, COLUMNS + 1)).transpose(1, 2)

    def edges(values: Tensor) -> Tensor:
        slope = values[..., 1:] - values[..., :-1]
        return slope / (slope.abs() + 12)

    def patches(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, (4, 6), stride=2, padding=(1, 2)).flatten(2)

    grey = read(left, x[:, None])
    wanted, seen = edges(grey), edges(read(right, x[:, None] - hypotheses[:, :, None] / ratio[:, None]))
    texture = patches(wanted * wanted)
    cost = patches((wanted - seen) ** 2) / (2 * texture + 0.02)
    return cost, texture[:, 0], patches(grey[..., 1:])[:, 0]
