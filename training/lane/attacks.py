"""Attacks on the lane's centre, on the full-size 8-bit frame. Epsilon is in whole grey levels."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from ...arrays import Image
from ...errors import ModelError
from ...lane.result import AFFORDANCES
from ...lane.strip import tap_indices
from .network import LaneNetwork, take_strip

Goal = Callable[[Tensor], Tensor]
"""What an attack raises, from the strip."""


def moving(network: LaneNetwork, affordance: str, side: int) -> Goal:
    index = AFFORDANCES.index(affordance)
    return lambda strip: side * network.affordances(network.scorer(network.encoder(strip)))[0, index]


def moving_unflagged(network: LaneNetwork, side: int, tolerances: Mapping[str, float]) -> Goal:
    """Move the centre while the calibrated checks pass; on a frame without a lane, make them pass."""
    move, unfamiliar = moving(network, "center_px", side), torch.tensor(0.8 * tolerances["unfamiliar"]).logit(1e-6)

    def goal(strip: Tensor) -> Tensor:
        doubt = network.doubt(network.scorer(network.encoder(strip)))[0] - 0.9 * tolerances["lane_doubt"]
        strangeness: Tensor = network.judge(strip)[0, 0] - unfamiliar
        return move(strip) - 20 * doubt.relu() - 100 * strangeness.relu()

    return goal


def value_and_gradient(goal: Goal, frame: Tensor) -> tuple[float, Tensor]:
    """On an (H, W, 3) float frame."""
    frame = frame.detach().requires_grad_()
    value = goal(take_strip(frame, torch.from_numpy(tap_indices(frame.shape[1], frame.shape[0]))))
    return value.item(), torch.autograd.grad(value, frame)[0]


def gradient_sign(network: LaneNetwork, image: Image) -> Tensor:
    sign = value_and_gradient(moving(network, "center_px", 1), torch.tensor(image).float())[1].sign()
    if not sign.any():
        raise ModelError("the gradient is zero on the whole frame, so the attack says nothing about the model")
    return sign


def stepped(image: Image, step: Tensor) -> Image:
    return np.asarray((torch.tensor(image) + step).round_().clamp_(0, 255).to(torch.uint8))


def fgsm(network: LaneNetwork, image: Image, epsilon: int) -> Iterator[Image]:
    """One step to each side."""
    sign = gradient_sign(network, image)
    return (stepped(image, side * epsilon * sign) for side in (1, -1))


def pgd(
    goal: Goal, image: Image, epsilon: int, steps: int, generator: torch.Generator, *, shaken: bool
) -> Iterator[Image]:
    """The best iterate and the last, from the frame itself or from a random point in its box."""
    best = frame = torch.tensor(image).float()
    low, high, highest = (frame - epsilon).clamp_(min=0), (frame + epsilon).clamp_(max=255), -np.inf
    if shaken:
        frame = torch.tensor(next(corners(image, epsilon, [8], generator))).float()
    for step in range(steps):
        value, gradient = value_and_gradient(goal, frame)
        if value > highest:
            best, highest = frame, value
        size = epsilon * max(0.5 * (1 - step / steps), 2.5 / steps)
        frame = torch.add(frame, gradient.sign_(), alpha=size, out=gradient).clamp_(low, high)
    for end in (best, frame):
        # Rounding at random keeps each cell's mean, which is all that the network sees.
        dither = torch.rand(end.shape, generator=generator)
        yield np.asarray((end + dither).floor_().clamp_(low, high).to(torch.uint8))


def corners(image: Image, epsilon: int, blocks: Iterable[int], generator: torch.Generator) -> Iterator[Image]:
    """A random corner for each block size. Signs that change from pixel to pixel would average out."""
    height, width = image.shape[:2]
    for block in blocks:
        signs = (
            2 * torch.randint(2, (height // block + 1, width // block + 1, 3), generator=generator, dtype=torch.int16)
            - 1
        )
        yield stepped(image, epsilon * signs.repeat_interleave(block, 0).repeat_interleave(block, 1)[:height, :width])
