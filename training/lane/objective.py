"""Staged training: which loss applies at each step."""

import torch
from torch import Tensor
from torch.nn import functional

from ...lane.result import POSITIONS
from .batches import Batch
from .losses import interval_tolerance_loss, symbolic_error, symbolic_tolerance_loss
from .network import SHARPNESS, LaneNetwork, from_markings, place_to_column
from .settings import LaneSettings

_STAGES = {
    "mse": (("mse", 1.0),),
    "interval": (("mse", 0.5), ("interval", 1.0)),
    "symbolic": (("mse", 0.3), ("interval", 0.5), ("symbolic", 1.0)),
    "certified": (("mse", 0.08), ("interval", 0.12), ("certified", 1.0)),
}
"""Each method's stages, with the share of the steps at which each ends."""
_RAMP = 0.35
"""The share of its stage over which kappa or epsilon grows."""
_SQUARED_WEIGHT = 1 / (len(POSITIONS) * 30.0**2)
_USED = slice(len(POSITIONS))


def stage_at(step: int, settings: LaneSettings) -> tuple[str, float]:
    """The stage, and how far its perturbation has grown, from 0 to 1."""
    stages, start = _STAGES[settings.method] if settings.staged else ((settings.method, 1.0),), 0.0
    for name, end in stages:
        if step < end * settings.steps:
            return name, min(1.0, (step / settings.steps - start) / (end - start) / _RAMP)
        start = end
    raise ValueError(f"step {step} is past the end")


def lane_loss(network: LaneNetwork, batch: Batch, step: int, settings: LaneSettings) -> dict[str, Tensor]:
    stage, ramp = stage_at(step, settings)
    label, tolerance = from_markings(batch.markings)[:, _USED], settings.tolerance_px
    features = network.encoder(batch.strips)
    scores = network.scorer(features)
    # For the paper's own methods the cross-entropy only gets training started, and is gone before the first stage ends.
    guidance = 1.0 if settings.method == "certified" else max(0.0, 2 - 2 * ramp) * (stage == "mse") * settings.guided
    terms = {"place": guidance * _place_loss(network, scores, batch.markings), "judge": _judge_loss(network, batch)}

    if stage in ("mse", "interval"):
        loss = interval_tolerance_loss(network.affordances(scores)[:, _USED], label, tolerance * (stage == "interval"))
        return terms | {stage: _SQUARED_WEIGHT * loss}
    if stage == "symbolic":
        bounds = network.affordance_bounds(network.feature_bounds(features, ramp * settings.kappa))
        return terms | {stage: _SQUARED_WEIGHT * symbolic_tolerance_loss(bounds[:, _USED], label, tolerance)}

    # On pixel bounds the symbolic error starts so large that its square would drown all else. It also
    # has no pull on bounds that lie wholly beside the label, hence the term for their width; and none on
    # bounds that span the whole strip, hence the one for the slack in the scores.
    box = network.pixel_bounds(batch.strips, ramp**2 * settings.epsilon)
    lower, upper = _belief_logits(network, box.lower), _belief_logits(network, box.upper)
    bounds = network.affordance_bounds(box)[:, _USED]
    return terms | {
        stage: 2 * (symbolic_error(bounds, label, tolerance) / 20).log1p().mean(),
        "width": settings.width_weight * (bounds.radius / 10).log1p().mean(),
        "slack": settings.width_weight * (upper.logsumexp(-1) - lower.logsumexp(-1)).log1p().mean(),
    }


def _belief_logits(network: LaneNetwork, scores: Tensor) -> Tensor:
    """Before the soft argmax sharpens and clamps them, so that they always have a gradient."""
    return (scores[:, :, 0] + network.locator.prior) / SHARPNESS


def _place_loss(network: LaneNetwork, scores: Tensor, markings: Tensor) -> Tensor:
    """Cross-entropy against the two places around the label. A loss on the mean alone leaves the belief vague."""
    gain, offset = (part.to(scores.device) for part in place_to_column())
    wanted = (1 - (network.locator.places - ((markings - offset) / gain)[..., None]).abs()).clamp(min=0)
    logits = _belief_logits(network, scores)
    return -(wanted * logits.log_softmax(-1)).sum(-1).mean() + 2e-3 * logits.logsumexp(-1).square().mean()


def _judge_loss(network: LaneNetwork, batch: Batch) -> Tensor:
    lanes = batch.strips[: len(batch.strangers)]
    logits = network.judge(torch.cat([lanes, batch.strangers]))[:, 0]
    wanted = (torch.arange(len(logits), device=logits.device) >= len(lanes)).float()
    return functional.binary_cross_entropy_with_logits(logits, wanted)
