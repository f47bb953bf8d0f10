"""Interval bound propagation, with one rule for each kind of layer.

With `roundoff` set to the unit roundoff u of the float type, the bounds hold for the network as
floats compute it, although they are computed in floats themselves. docs/lane.md has the derivation.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from .layers import NormalisedConv, PlaceBias, SoftArgmax

FLOAT32_ROUNDOFF = 2.0**-24
_EXP_ULPS = 512
"""Allowed for the error of `exp`. ONNX Runtime's and torch's are within a few."""


@dataclass(frozen=True)
class Interval:
    """Elementwise bounds, as centre and radius: affine layers then cost two products."""

    centre: Tensor
    radius: Tensor

    @classmethod
    def between(cls, lower: Tensor, upper: Tensor) -> "Interval":
        return cls((upper + lower) * 0.5, (upper - lower) * 0.5)

    def __getitem__(self, index: Any) -> "Interval":
        return Interval(self.centre[index], self.radius[index])

    @property
    def lower(self) -> Tensor:
        return self.centre - self.radius

    @property
    def upper(self) -> Tensor:
        return self.centre + self.radius

    def widened(self, share: float) -> "Interval":
        """By this share of the largest magnitude inside."""
        if not share:
            return self
        return Interval(self.centre, self.radius * (1 + share) + self.centre.abs() * share)


def propagate(layers: Iterable[nn.Module], bounds: Interval, roundoff: float = 0.0) -> Interval:
    for layer in layers:
        rule = next((rule for kind, rule in _RULES.items() if isinstance(layer, kind)), None)
        if rule is None:
            raise TypeError(f"no bound rule for the layer {type(layer).__name__}")
        bounds = rule(layer, bounds, roundoff)
    return bounds


def _affine(
    apply: Callable[..., Tensor], weight: Tensor, bias: Tensor | None, bounds: Interval, roundoff: float
) -> Interval:
    share = 4 * (weight[0].numel() + 8) * roundoff
    slack = None if bias is None or not share else bias.abs() * share + 1e-30
    return Interval(apply(bounds.centre, weight, bias), apply(bounds.widened(share).radius, weight.abs(), slack))


def _linear(layer: nn.Linear, bounds: Interval, roundoff: float) -> Interval:
    return _affine(functional.linear, layer.weight, layer.bias, bounds, roundoff)


def _convolution(layer: nn.Conv2d, bounds: Interval, roundoff: float) -> Interval:
    return _affine(layer._conv_forward, layer.weight, layer.bias, bounds, roundoff)


def _normalised_convolution(layer: NormalisedConv, bounds: Interval, roundoff: float) -> Interval:
    return _affine(layer.apply_weights, *layer.weights(), bounds, roundoff)


def _place_bias(layer: PlaceBias, bounds: Interval, roundoff: float) -> Interval:
    return Interval(layer(bounds.centre), bounds.radius).widened(8 * roundoff)


def _monotonic(layer: nn.Module, bounds: Interval, roundoff: float) -> Interval:
    return Interval.between(layer(bounds.lower), layer(bounds.upper))


def _soft_argmax(layer: SoftArgmax, bounds: Interval, roundoff: float) -> Interval:
    """Exact for a box of logits: the mean is largest when all places above it weigh most, and the rest least."""
    bounds, slack = bounds.widened(8 * roundoff), 2 * (_EXP_ULPS + layer.LIMIT) * roundoff
    least, most = (layer.logits(bounds.lower) - slack).exp(), (layer.logits(bounds.upper) + slack).exp()

    def means(before: Tensor, after: Tensor) -> Tensor:
        moment, mass = (before @ layer.before + after @ layer.after).chunk(2, dim=-1)
        return moment / mass

    result = Interval.between(means(most, least).amin(-1), means(least, most).amax(-1))
    return result.widened(8 * (len(layer.places) + 8) * roundoff)


_RULES: dict[type[nn.Module], Callable[[Any, Interval, float], Interval]] = {
    nn.Linear: _linear,
    nn.Conv2d: _convolution,
    NormalisedConv: _normalised_convolution,
    PlaceBias: _place_bias,
    nn.ReLU: _monotonic,
    nn.Hardtanh: _monotonic,
    SoftArgmax: _soft_argmax,
}
