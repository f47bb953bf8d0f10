"""Each object's disparity, to a fraction of a pixel."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...stereo.view import STRIDE
from .objects import Shape
from .ops import box_axes, grid_points, sample, sample_rows, softmax
from .polish import CLUES_OF_SHAPE, COLUMNS_PER_PATCH, Polisher
from .surface import apparent_depth, cast

ROWS, COLUMNS = 20, 32
REACH = 8
"""Hypotheses on each side of the first guess."""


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
        self.polisher: Polisher | None = None

    def add_polisher(self) -> None:
        self.polisher = self.polisher or Polisher(32)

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
        x, y = box_axes(shape.box, ROWS, COLUMNS + 1)
        left, right, polisher = _lines(left, view, y), _lines(right, view, y), self.polisher
        shifts = (guess + step * offsets)[:, :, None] / cast(shape, camera, x, y[:, :1]).ratio[:, None]
        constants = (polisher.softness.exp(), polisher.floor.exp()) if polisher else (12, 0.02)
        cost, texture, grey = _cost_volume(left, right, x, shifts, *constants)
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
        grid = torch.stack(clues, dim=1).unflatten(2, (ROWS // 2, COLUMNS // 2))
        matched = guess + step * shift
        if polisher:
            x = box_axes(shape.box, 1, COLUMNS_PER_PATCH * COLUMNS // 2)[0]
            fine = polisher(
                left, right, x, cast(shape, camera, x, y[:, :1]).ratio, matched.unflatten(1, grid.shape[2:])
            )
            trust, inset, noise = self.judge[1:](self.judge[0](grid) + fine.clues).flatten(2).unbind(1)
            more_inset, more_trust = polisher.by_shape(grid[:, -CLUES_OF_SHAPE:]).flatten(2).unbind(1)
            matched, trust, inset = fine.disparity, trust + more_trust + fine.trust / 2, inset + 2 * more_inset
        else:
            trust, inset, noise = self.judge(grid).flatten(2).unbind(1)

        estimates = matched * (1 + (0.15 + 0.5 * inset) / (depth * surface.ratio))
        unit = 0.15 + 0.15 * guess.abs() / depth  # a matching error in pixels, and a shape error in metres
        prior = weights = softmax(2 * trust - doubt, 1)
        for _ in range(3):
            residual = (estimates - (weights * estimates).sum(1, keepdim=True)) / unit
            weights = prior / (1 + residual**2 / 9)
            weights = weights / weights.sum(1, keepdim=True)
        scatter = (prior * residual.abs()).sum(1).detach()
        spread = unit[:, 0] * (0.3 + (0.3 + 0.3 * scatter) * (weights.detach() * noise).sum(1).exp())
        return Depth((weights * estimates).sum(1), spread)


def _lines(images: Tensor, view: Tensor, y: Tensor) -> Tensor:
    """(K, ROWS, W): the rows at (K, ROWS) heights `y`, of each object's image."""
    _, height, width = images.shape
    rows = view[:, None] * height + y.detach().clamp(min=0).clamp(max=height - 1).long()
    return torch.unflatten(images.reshape(-1, width).index_select(0, rows.flatten()), 0, (-1, ROWS))


def _cost_volume(
    left: Tensor, right: Tensor, x: Tensor, shifts: Tensor, softness: Tensor | float, floor: Tensor | float
) -> tuple[Tensor, Tensor, Tensor]:
    """The (K, D, P) cost of each of the (K, D, COLUMNS + 1) shifts at each patch; the patches' texture and grey."""

    def read(lines: Tensor, columns: Tensor) -> Tensor:
        values = sample_rows(lines, columns.flatten(1)[:, None])
        return torch.unflatten(values, 2, (-1, COLUMNS + 1)).transpose(1, 2)

    def edges(values: Tensor) -> Tensor:
        slope = values[..., 1:] - values[..., :-1]
        return slope / (slope.abs() + softness)

    def patches(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, (4, 6), stride=2, padding=(1, 2)).flatten(2)

    grey = read(left, x[:, None])
    wanted, seen = edges(grey), edges(read(right, x[:, None] - shifts))
    texture = patches(wanted * wanted)
    cost = patches((wanted - seen) ** 2) / (2 * texture + floor)
    return cost, texture[:, 0], patches(grey[..., 1:])[:, 0]
