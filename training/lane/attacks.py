"""Attacks on the lane's centre, on the full-size 8-bit frame. Epsilon is in whole grey levels."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...arrays import Image
from ...errors import ModelError
from ...lane.result import AFFORDANCES
from ...lane.strip import tap_indices
from .network import LaneNetwork, take_strip

_CENTRE = AFFORDANCES.index("center_px")


def centre_and_gradient(network: LaneNetwork, frame: Tensor) -> tuple[float, Tensor]:
    """The centre, and its gradient on each value of an (H, W, 3) float frame."""
    rows, cells = map(torch.from_numpy, tap_indices(frame.shape[1], frame.shape[0]))
    frame = frame.detach().requires_grad_()
    centre = network.affordances(network.scorer(network.encoder(take_strip(frame, rows, cells))))[0, _CENTRE]
    return centre.item(), torch.autograd.grad(centre, frame)[0]


def gradient_sign(network: LaneNetwork, image: Image) -> Tensor:
    sign = centre_and_gradient(network, torch.tensor(image).float())[1].sign()
    if not sign.any():
        raise ModelError("the gradient is zero on the whole frame, so this attack says nothing about the model")
    return sign


def stepped(image: Image, step: Tensor) -> Image:
    return np.asarray((torch.tensor(image) + step).round_().clamp_(0, 255).to(torch.uint8))


def fgsm(network: LaneNetwork, image: Image, epsilon: int) -> Iterator[Image]:
    """One step to each side."""
    sign = gradient_sign(network, image)
    return (stepped(image, side * epsilon * sign) for side in (1, -1))


def pgd(
    network: LaneNetwork, image: Image, epsilon: int, steps: int, restarts: int, generator: torch.Generator
) -> Iterator[Image]:
    """FGSM's frames, then for each side and restart the furthest iterate. The first run starts from the frame."""
    yield from fgsm(network, image, epsilon)
    clean = torch.tensor(image).float()
    low, high = (clean - epsilon).clamp_(min=0), (clean + epsilon).clamp_(max=255)
    for restart in range(restarts):
        for side in (1, -1):
            frame = torch.lerp(low, high, torch.rand(clean.shape, generator=generator)) if restart else clean
            best, furthest = frame, -np.inf
            for step in range(steps):
                centre, gradient = centre_and_gradient(network, frame)
                if side * centre > furthest:
                    best, furthest = frame, side * centre
                size = side * epsilon * max(0.5 * (1 - step / steps), 2.5 / steps)
                frame = gradient.sign_().mul_(size).add_(frame).clamp_(low, high)
            for end in (best, frame):
                # Rounding at random keeps each cell's mean, which is all that the network sees.
                dither = torch.rand(clean.shape, generator=generator)
                yield np.asarray((end + dither).floor_().clamp_(low, high).to(torch.uint8))


def corners(image: Image, epsilon: int, count: int, generator: torch.Generator) -> Iterator[Image]:
    """Signs that change from pixel to pixel average out, so most corners keep theirs over a block."""
    height, width = image.shape[:2]
    for index in range(count):
        block = 2 ** (index % 6)
        signs = (
            2 * torch.randint(2, (height // block + 1, width // block + 1, 3), generator=generator, dtype=torch.int16)
            - 1
        )
        yield stepped(image, epsilon * signs.repeat_interleave(block, 0).repeat_interleave(block, 1)[:height, :width])
