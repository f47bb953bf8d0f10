"""The losses of provably robust direct perception, under the paper's names. Errors are in pixels."""

from torch import Tensor

from .bounds import Interval


def tolerance_error(prediction: Tensor, label: Tensor, tolerance: float) -> Tensor:
    """Equation 1, in Lemma 2's form: the distance from `prediction` to [label - tolerance, label + tolerance]."""
    return ((prediction - label).abs() - tolerance).clamp(min=0)


def interval_tolerance_loss(prediction: Tensor, label: Tensor, tolerance: float) -> Tensor:
    """Definition 1: the mean over samples of the summed squared errors. At tolerance 0, the MSE."""
    return tolerance_error(prediction, label, tolerance).square().sum(1).mean()


def symbolic_error(bounds: Interval, label: Tensor, tolerance: float) -> Tensor:
    """Definition 3, by Lemma 3: the mean of the errors of the two ends."""
    return (tolerance_error(bounds.lower, label, tolerance) + tolerance_error(bounds.upper, label, tolerance)) / 2


def symbolic_tolerance_loss(bounds: Interval, label: Tensor, tolerance: float) -> Tensor:
    """Definition 4."""
    return symbolic_error(bounds, label, tolerance).square().sum(1).mean()
