"""The training method `monitor`: attack the fixed detector, and learn to tell the attacked cells from clean ones."""

import torch
from torch import Tensor
from torch.nn import functional

from ...stereo.view import STRIDE
from .ascent import Box, ascend, step_sizes
from .batches import Batch
from .losses import branch_losses, depth_loss
from .network import StereoNetwork, to_grey
from .pattern import WINDOW

_EPSILONS = (1, 1, 1, 1, 2, 2, 2, 3, 4, 8)
_ATTACKED = 0.4
"""A cell counts as attacked from this mean change, in grey levels. Between it and none, it is not judged."""


def pattern_loss(network: StereoNetwork, batch: Batch, epsilon: float) -> dict[str, Tensor]:
    assert network.pattern is not None
    clean = batch.images.permute(0, 3, 1, 2).float()
    direction = _attack_direction(network, batch, clean, epsilon)
    with torch.autocast(clean.device.type, enabled=False):
        sizes = clean.new_tensor(_EPSILONS)[torch.randint(len(_EPSILONS), (2 * len(clean), 1, 1, 1))]
        change = (torch.cat([direction, _softened(direction)]) * sizes).round() * _regions(sizes.shape[0], clean)
        attacked = (clean.repeat(2, 1, 1, 1) + change).clamp(0, 255)
        amount = functional.avg_pool2d((attacked - clean.repeat(2, 1, 1, 1)).abs().mean(1, keepdim=True), STRIDE)
        on_clean, on_attacked = network.pattern(clean), network.pattern(attacked)
        hit = (amount > _ATTACKED).float()
        terms = {
            "false_cells": functional.softplus(on_clean).mean(),
            "missed_cells": _mean(functional.softplus(-on_attacked), hit),
        }
        # The verdict takes the worst window, so a few clean ones that look attacked cost far more than their share.
        clean_windows, windows, covered = (functional.avg_pool2d(m, WINDOW, 2) for m in (on_clean, on_attacked, hit))
        worst = clean_windows.flatten(1).topk(4).values
        terms["false_windows"] = 3 * functional.softplus(worst + 1).mean()
        terms["missed_windows"] = _mean(functional.softplus(1 - windows), (covered > 0.8).float())
    return terms


def _attack_direction(network: StereoNetwork, batch: Batch, clean: Tensor, epsilon: float) -> Tensor:
    """From -1 to 1: one or two steps on a random mix of the detector's losses."""
    weights = 2 * torch.randn(16, device=clean.device)

    def objective(images: Tensor) -> Tensor:
        terms, dense = branch_losses(network, images, batch)
        with torch.autocast(images.device.type, enabled=False):
            terms["depth"] = depth_loss(network, to_grey(images[: 2 * len(dense)]), dense, batch)
        return torch.stack(list(terms.values())) @ weights[: len(terms)].exp()

    return (ascend(objective, Box(clean, epsilon), clean, step_sizes(1 + int(torch.rand(()) < 0.3))) - clean) / epsilon


def _softened(direction: Tensor) -> Tensor:
    """What an attacker would try first: the same change to every colour, and smoother."""
    grey = direction.mean(1, keepdim=True) if torch.rand(()) < 0.7 else direction
    for _ in range(int(torch.randint(4, ()))):
        grey = functional.avg_pool2d(grey, 3, 1, 1)
    return (grey / grey.abs().mean() * (0.7 + 2 * torch.rand(()))).clamp(-1, 1).expand_as(direction)


def _regions(count: int, like: Tensor) -> Tensor:
    """(count, 1, H, W): the whole crop or, one time in four, a rectangle in it."""
    sides: list[Tensor] = []
    whole = torch.rand(count, 1, device=like.device) > 0.25
    for size in like.shape[2:]:
        middle, reach = size * torch.rand(2, count, 1, device=like.device)
        sides.append(whole | ((torch.arange(size, device=like.device) - middle).abs() < 24 + reach / 2))
    return sides[0][:, None, :, None] & sides[1][:, None, None, :]


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
