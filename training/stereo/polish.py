"""A last look at each patch that leans on its strongest edges.

Changing both views by epsilon can move an edge of slope g by 2 epsilon / g pixels, and no matcher can
tell that from a real move. So the depth that is hardest to attack comes from the steepest edges.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .ops import sample_rows

COLUMNS_PER_PATCH = 4
CLUES_OF_SHAPE = 8


class Polished(NamedTuple):
    """For each of the (K, P) patches."""

    disparity: Tensor
    trust: Tensor
    """A logit that grows with the strength of its edges."""
    clues: Tensor
    """To add to the judge's first layer."""


class Polisher(nn.Module):
    def __init__(self, judge_width: int) -> None:
        super().__init__()
        # The logarithms of the cost volume's two constants, which a defended model learns.
        self.softness, self.floor = (nn.Parameter(torch.tensor(math.log(value))) for value in (150, 0.005))
        self.damping, self.favour = nn.Parameter(torch.tensor(2.0)), nn.Parameter(torch.tensor(0.85))
        self.clues = nn.Conv2d(4, judge_width, 1, bias=False)
        self.by_shape = nn.Sequential(
            nn.Conv2d(CLUES_OF_SHAPE, 48, 1), nn.ReLU(), nn.Conv2d(48, 32, 1), nn.ReLU(), nn.Conv2d(32, 2, 1)
        )
        """What a patch's place on the box says of its inset and its trust. No pixel enters this."""

    def forward(self, left: Tensor, right: Tensor, x: Tensor, ratio: Tensor, disparity: Tensor) -> Polished:
        """One Lucas-Kanade step from each of the (K, rows, columns) patches' `disparity`.

        `left` and `right` are two image rows for each row of patches; `x` and `ratio` describe the columns.
        """
        _, rows, columns = disparity.shape
        start = disparity[:, :, None, :, None].expand(-1, -1, 2, -1, COLUMNS_PER_PATCH).flatten(3).flatten(1, 2)
        x, ratio = x[:, None], ratio[:, None]
        (level, slope), (other_level, other_slope) = _edge(left, x), _edge(right, x - start / ratio)
        gap = _without_exposure(other_level - level, (level + other_level) / 2)
        both, steepness = (slope + other_slope) / 2, (slope + other_slope).abs() / 2
        agreement = (slope * other_slope).relu()
        weight = agreement * (agreement + 1).sqrt() / 30 / (1 + (gap / (8 + steepness)) ** 2)

        def pooled(values: Tensor) -> Tensor:
            return functional.avg_pool2d(values[:, None], (2, COLUMNS_PER_PATCH)).flatten(1)

        mass = pooled(weight)
        step = pooled(weight * ratio * gap * both / (both * both + 4)) / (mass + self.damping.exp())
        strength = (mass + 1).log()
        clues = [
            strength / 2 - 1.5,
            step.abs().tanh(),
            pooled(weight * (slope - other_slope).abs() / (steepness + 4)) / (mass + 1),
            pooled(weight * both.detach().sign()).abs() / (mass + 1),
        ]
        judged = self.clues(torch.stack(clues, dim=1).unflatten(2, (rows, columns)))
        return Polished(disparity.flatten(1) + step, 0.7 * self.favour * strength, judged)


def _edge(rows: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """The grey level and its slope."""
    before, after = sample_rows(rows, x - 0.5), sample_rows(rows, x + 0.5)
    return (before + after) / 2, after - before


def _without_exposure(gap: Tensor, level: Tensor) -> Tensor:
    """Less one gain and one offset for the whole object. One for each patch would double what an attack can do."""
    weight = 1 / (1 + (gap / 15) ** 2)
    weight = weight / weight.sum((1, 2), keepdim=True)

    def mean(values: Tensor) -> Tensor:
        return (values * weight).sum((1, 2), keepdim=True)

    gap, level = gap - mean(gap), level - mean(level)
    return gap - level * (mean(gap * level) / (mean(level * level) + 50))
