"""Dense disparity at stride 8: the start of each object's depth search, and the monitor's margin."""

import torch
from torch import Tensor, nn

from ...stereo.view import STRIDE
from .branch import WIDTH, Features, conv_block
from .ops import softmax

LEVELS = 24
FIRST_LEVEL = -1
"""In cells. One level lies below zero, so that a soft argmin can reach zero."""


class DisparityHead(nn.Module):
    def __init__(self, texture_channels: int) -> None:
        super().__init__()
        self.describe = nn.Conv2d(texture_channels, 32, 1)
        self.guide = conv_block(WIDTH, 8, 1)
        self.aggregate = nn.Sequential(
            conv_block(LEVELS + 8, 32), conv_block(32, 32, dilation=2), nn.Conv2d(32, LEVELS, 3, padding=1)
        )

    def forward(self, left: Features, right: Features) -> Tensor:
        """(N, LEVELS, H/8, W/8) logits over the left view's disparities."""
        volume = correlate(self.describe(left.texture), self.describe(right.texture))
        logits: Tensor = self.aggregate(torch.cat([volume, self.guide(left.pyramid)], dim=1)) + 8 * volume
        return logits.to(left.logits.dtype)


def correlate(left: Tensor, right: Tensor) -> Tensor:
    """The cosine between each left cell and the right cells at each level; 0 outside the image."""
    left, right = (maps * ((maps * maps).sum(1, keepdim=True) + 1e-3).rsqrt() for maps in (left, right))
    pairs = left.permute(0, 2, 3, 1) @ right.permute(0, 2, 1, 3)
    views, rows, columns, _ = pairs.shape
    levels = torch.arange(LEVELS, device=left.device) + FIRST_LEVEL
    match = torch.arange(columns, device=left.device)[:, None] - levels
    inside = match.clamp(min=0).clamp(max=columns - 1)
    band = pairs.gather(3, inside.expand(views, rows, -1, -1)) * (inside == match).to(pairs.dtype)
    return band.permute(0, 3, 1, 2)


def soft_disparity(logits: Tensor) -> Tensor:
    """(N, 1, H/8, W/8), in pixels."""
    levels = torch.arange(LEVELS, dtype=logits.dtype, device=logits.device) + FIRST_LEVEL
    return (softmax(logits, 1) * (STRIDE * levels).view(-1, 1, 1)).sum(1, keepdim=True)
