"""Recognising the fine pattern that a gradient attack leaves in an image.

A defended network hardly reacts to a small attack, so its two views go on agreeing, even where the
attack tips a close call. The pattern itself is plain to see in the highest frequencies.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...stereo.view import STRIDE

WINDOW = (7, 9)
"""In cells: about the smallest car that counts as easy."""
_FILTERS = 48


def _basis() -> Tensor:
    """Cosine patterns of one cell, in brightness and two colour differences, each scaled to a like response."""
    index = torch.arange(STRIDE, dtype=torch.float32)
    waves = functional.normalize((math.pi * index[:, None] * (index + 0.5) / STRIDE).cos())
    colours = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]])) * torch.tensor([[1], [3], [4]])
    gain = ((index[:, None] ** 2 + index**2) / STRIDE**2) ** 0.75
    return torch.einsum("kc,uy,vx,uv->kuvcyx", colours, waves, waves, gain).flatten(0, 2).flatten(1)


class PatternDetector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.basis = nn.Buffer(_basis())
        self.filters = nn.Parameter(torch.randn(_FILTERS, len(self.basis)) / 20)
        self.offsets = nn.Parameter(torch.zeros(_FILTERS))
        self.judge = nn.Sequential(
            *(nn.Conv2d(_FILTERS, 32, 1), nn.ReLU()), *(nn.Conv2d(32, 16, 3, padding=1), nn.ReLU()), nn.Conv2d(16, 1, 1)
        )

    def forward(self, images: Tensor) -> Tensor:
        """(N, 1, H/8, W/8) logits: was this cell attacked? One grey level counts, so never in bfloat16."""
        with torch.autocast(images.device.type, enabled=False):
            kernels = (self.filters @ self.basis).reshape(_FILTERS, 3, STRIDE, STRIDE)
            responses = functional.conv2d(images, kernels, self.offsets, stride=STRIDE).abs()
            logits: Tensor = self.judge(4 * responses / (1 + responses) - 2)
        return logits


def pattern_windows(logits: Tensor) -> Tensor:
    """The share of the cells in each window that look attacked."""
    return functional.avg_pool2d(logits.sigmoid(), WINDOW, stride=1)
