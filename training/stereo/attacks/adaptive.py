"""The attack that knows the monitor: the most harm that leaves the frame trusted."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from ....stereo.view import STRIDE
from ..ascent import Box
from ..ops import sample_rows
from .objectives import alarms, damage, failure
from .scene import Scene, Seen

_MARGIN = 0.9
"""The share of each tolerance at which its penalty sets in."""


@dataclass
class _Best:
    """The best frame so far, by the model file's own verdict and detections."""

    scene: Scene
    pixels: Tensor
    rank: tuple[bool, bool, float] = (False, False, -np.inf)
    """Trusted; harmed; the damage."""

    def offer(self, pixels: Tensor, seen: Seen) -> list[str]:
        """Returns the checks that the frame fails."""
        result = self.scene.result(pixels)
        trusted = result.verdict.trusted
        rank = trusted, bool(self.scene.baseline.harms(result.objects)), damage(self.scene, seen).item()
        if rank > self.rank:
            self.pixels, self.rank = pixels.detach(), rank
        return result.verdict.reasons

    @property
    def fails_silently(self) -> bool:
        return self.rank[0] and self.rank[1]


def adaptive(scene: Scene, box: Box, steps: int) -> Tensor:
    """Up to three runs; the later ones only while there is no silent failure.

    The first, of half the `steps`, raises the detector's loss. The second aims at a silent failure, with the same
    perturbation on matching pixels of both views. The third goes on from there with each view free.
    """
    best = _Best(scene, scene.pixels)
    with torch.no_grad():
        clean = scene.look(scene.pixels)
    best.offer(scene.pixels, clean)
    matching = _Matching(scene, clean)
    _evade(
        best, box, scene.pixels, (steps + 1) // 2, lambda seen, _: damage(scene, seen), matching, tied=False, stop=False
    )
    pixels = scene.pixels
    for tied, sharpness in ((True, 1.5), (False, 3.0)):
        if not best.fails_silently:
            goal = lambda seen, done, k=sharpness: failure(scene, seen, k * (1 + done))  # noqa: E731
            pixels = _evade(best, box, pixels, steps, goal, matching, tied=tied, stop=True)
    return best.pixels


class _Matching:
    """Carries a change of the right view over to the left view's matching pixels, by the clean disparity."""

    def __init__(self, scene: Scene, clean: Seen) -> None:
        view, (_, rows, columns, _) = scene.view, scene.pixels.shape
        dense = view.to_disparity(clean.trace.outputs.dense_disparity.cpu().numpy())
        cells = np.array([[1, 0, 0.5], [0, 1, scene.first_row + 0.5]]) * view.scale[:, None] / STRIDE
        cells[:, 2] -= 0.5, 0.5 + view.top / STRIDE
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        disparity = cv2.warpAffine(dense, cells, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        self._match = scene.tensor(np.arange(columns) + 0.5 - disparity)[:, None]

    def __call__(self, right: Tensor) -> Tensor:
        return sample_rows(right.transpose(1, 2), self._match).transpose(1, 2)


def _evade(
    best: _Best,
    box: Box,
    start: Tensor,
    steps: int,
    goal: Callable[[Seen, float], Tensor],
    matching: _Matching,
    *,
    tied: bool,
    stop: bool,
) -> Tensor:
    """Raise the goal, less a penalty on the checks whose weight rises while they fail and falls while they pass."""
    scene, change = best.scene, start - box.clean
    momentum, weight, pixels = torch.zeros_like(change), 1.0, start
    for step in range(steps + 1):
        change.requires_grad_()
        applied = torch.stack([matching(change[1]), change[1]]) if tied else change
        exact = box.clean + applied
        pixels = exact + (box.moved(exact, exact, 0).round() - exact).detach()
        seen = scene.look(pixels)
        ratios = alarms(scene, seen)
        passing = all(ratio.max() < 1.02 for ratio in ratios.values())
        value = goal(seen, step / steps)
        if step and passing and (value > -0.1 if stop else step > steps // 2 and step % 2 == steps % 2):
            passing = not best.offer(pixels, seen)
            if stop and best.fails_silently:
                break
        if step == steps:
            break
        weight *= 0.7 if passing else 2.0
        penalty = sum((ratio - _MARGIN).relu().sum() / len(ratio) ** 0.35 for ratio in ratios.values())
        gradient = torch.autograd.grad(value - 10 * weight * penalty, change)[0]
        momentum.mul_(0.6).add_(gradient / (gradient.norm() + 1e-12))
        change = box.moved(box.clean + change, momentum.sign(), 0.5 * (1 - step / steps) + 0.05) - box.clean
    return pixels.detach()
