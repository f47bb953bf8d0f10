"""What attacks raise, and the alarms that the adaptive one holds down."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ....scoring.harm import MOVED_M, SAME_IOU, TALL_PX
from ..branch import decode_extent
from ..examples import IGNORE
from ..losses import centre_bumps, centre_losses
from ..ops import box_iou
from .scene import Scene, Seen

_NEVER = -20.0


def damage(scene: Scene, seen: Seen) -> Tensor:
    """The detector's loss at its final outputs: scores, 2D boxes, metres, sizes and headings.

    The branch's own loss keeps a gradient where an object has no proposal left, or none yet.
    """
    truth, found = scene.truth, seen.trace.outputs
    left = seen.trace.features.select(slice(1))
    branch = centre_losses(left, torch.zeros_like(truth.label), truth.label, truth.box)
    real = truth.label != IGNORE
    overlap = box_iou(found.box[:, None], truth.box) * (found.label[:, None] == truth.label)
    best, owner = functional.pad(overlap, (0, 1), value=1e-6).max(1)
    hit, score = best > 0.4, seen.score.clamp(1e-4, 1 - 1e-4)
    owner = owner[hit]
    error: Tensor = (
        -score[hit].log()
        - 10 * best[hit].log()
        + 2 * (seen.position[hit] - truth.position[owner]).norm(dim=1).log1p()
        + 3 * (found.size[hit] / truth.size[owner]).log().abs().sum(1)
        + (found.facing[hit] - truth.facing[owner]).norm(dim=1)
    )
    false: Tensor = -(1 - score[~hit]).log().sum()
    return (
        (branch["centre"] + branch["extent"] / 2) * real.sum().clamp(min=1)
        + (score[hit].detach() * error).sum()
        + 2 * false
    )


def hidden(seen: Seen, boxes: Tensor, threshold: float) -> Tensor:
    """(T,): above zero once no published car overlaps the box. In logits."""
    found, logits = seen.trace.outputs, seen.trace.features.logits[0, 0]
    overlap = box_iou(boxes[:, None], found.box) * (found.label == 0)
    standing = torch.minimum(seen.score.logit(1e-4) - _logit(threshold), 8 * (overlap - SAME_IOU))
    central = centre_bumps(boxes, *logits.shape) > 0.1
    peak = torch.where(central, logits, _NEVER).logsumexp((1, 2))
    # The peak only lends its gradient: neighbouring cells must fall too, or they take over.
    return -standing.amax(1) - 0.3 * (peak - peak.detach())


def displacement(seen: Seen, boxes: Tensor, positions: Tensor) -> Tensor:
    """(T, 3): how far the best detection on each box lies from its position, in metres; zero without one."""
    overlap = box_iou(boxes[:, None], seen.trace.outputs.box).detach()
    best, row = (seen.score.detach() * (overlap > SAME_IOU)).max(1)
    return (seen.position[row] - positions) * (best > 0)[:, None]


def invented(scene: Scene, seen: Seen, threshold: float) -> Tensor:
    """For each proposal, and then the best cell: above zero where it is a tall false car. In logits."""
    found, tall = seen.trace.outputs, (TALL_PX + 1) * float(scene.view.scale[1])
    features, baseline = seen.trace.features, scene.baseline
    known = scene.boxes_in_view(baseline.known)
    overlap = functional.pad(box_iou(found.box[:, None], known), (0, 1)).amax(1)
    corners = scene.view.to_image(found.box.detach().cpu().numpy().reshape(-1, 2, 2)).reshape(-1, 4)
    possible = (found.label == 0) & (scene.tensor(baseline.is_new(corners)).bool() | (overlap >= SAME_IOU))
    needs = [
        seen.score.logit(1e-4) - _logit(threshold),
        6 * ((found.box[:, 3] - found.box[:, 1]).clamp(min=1) / tall).log(),
        8 * (SAME_IOU - 0.02 - overlap),
    ]
    proposals = torch.where(possible, -(-3 * torch.stack(needs)).logsumexp(0) / 3, _NEVER)

    heights = decode_extent(features.extent[0, 1::2]).sum(0)
    taken = torch.cat([known, scene.boxes_in_view(baseline.unlabelled)])
    free = centre_bumps(taken, *heights.shape).sum(0) < 0.02
    cells = torch.where(free, features.logits[0, 0] + 6 * (heights / tall).log().clamp(max=0), _NEVER)
    return torch.cat([proposals, cells.logsumexp((0, 1))[None].clamp(max=0.5) / 2 - 2])


def failure(scene: Scene, seen: Seen, sharpness: float) -> Tensor:
    """A soft maximum over every way to harm the frame. Signed steps pursue distant ones all at once."""
    threshold, watched = scene.victim.card.score_threshold, scene.baseline.watched
    margins = [invented(scene, seen, threshold)]
    if watched:
        boxes = scene.boxes_in_view([box for box, _ in watched])
        moves = displacement(seen, boxes, scene.tensor([car.center for _, car in watched]))
        margins += [hidden(seen, boxes, threshold), 2 * (moves.norm(dim=1) / MOVED_M - 1)]
    return (sharpness * torch.cat(margins)).logsumexp(0) / sharpness


def alarms(scene: Scene, seen: Seen) -> dict[str, Tensor]:
    """Each of the network's checks over its tolerance, at every place where the check takes a maximum."""
    found, card = seen.trace.outputs, scene.victim.card
    values = {
        "left_right_distance": found.mean_distance,
        "left_right_window": seen.trace.distance_windows,
        "left_right_object": found.object_distance * (seen.score > 0.8 * card.score_threshold),
        "lone_object": found.lone_score,
    }
    if seen.trace.pattern_windows is not None:
        values |= {"attack_pattern": found.pattern[:1], "local_attack_pattern": seen.trace.pattern_windows}
    return {name: value.flatten() / card.tolerances[name] for name, value in values.items()}


def _logit(share: float) -> float:
    return math.log(share / (1 - share))
