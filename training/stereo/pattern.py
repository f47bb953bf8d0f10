"""Recognising the fine pattern that a gradient attack leaves in an image.

A defended network hardly reacts to a small attack, so its two views go on agreeing, even where the
attack tips a close call. The pattern itself shows wherever the scene is smooth.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .branch import conv_block

WINDOW = (7, 9)
"""In cells: about the smallest car that counts as easy."""
_FILTERS, _SIDE = 24, 6
_LARGEST_LOGIT = 6.0
"""So that a few cells that look very clean cannot excuse the rest."""


def _basis() -> Tensor:
    """Cosine patterns in brightness and two colour differences. Scenes are mostly coarse, so fine ones weigh more."""
    index = torch.arange(_SIDE, dtype=torch.float32)
    waves = functional.normalize((math.pi * index[:, None] * (index + 0.5) / _SIDE).cos())
    colours = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))
    gain = (index[:, None] ** 2 + index**2) / _SIDE**2
    return torch.einsum("kc,uy,vx,uv->kuvcyx", colours, waves, waves, gain).flatten(0, 2).flatten(1)


class PatternDetector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.basis = nn.Buffer(_basis())
        scale = torch.tensor([0.3, 0.1, 0.1]).repeat_interleave(_SIDE**2)
        self.filters = nn.Parameter(scale * torch.randn(_FILTERS, len(self.basis)))
        self.judge = nn.Sequential(
            conv_block(_FILTERS, 24, 1), nn.AvgPool2d(2), conv_block(24, 16), nn.Conv2d(16, 1, 1)
        )

    def forward(self, images: Tensor) -> Tensor:
        """(N, 1, H/8, W/8) logits: was this cell attacked? One grey level counts, so never in bfloat16."""
        with torch.autocast(images.device.type, enabled=False):
            kernels = (self.filters @ self.basis).reshape(_FILTERS, 3, _SIDE, _SIDE)
            responses = functional.conv2d(images, kernels, stride=4, padding=1)
            logits: Tensor = self.judge((1 + responses * responses).reciprocal())
        return _LARGEST_LOGIT * (logits / _LARGEST_LOGIT).tanh()


def pattern_evidence(logits: Tensor) -> tuple[Tensor, Tensor]:
    """For each whole view, and for each window: near 0 where clean, and above 0.7 where an attack is the likelier."""
    windows = functional.avg_pool2d(logits, WINDOW, stride=1)
    return functional.softplus(logits.mean((1, 2, 3))), functional.softplus(windows)
