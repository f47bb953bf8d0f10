"""The lemmas of provably robust direct perception, each against the paper's definition spelt out."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from robust_perception.training.lane.bounds import Interval
from robust_perception.training.lane.losses import (
    interval_tolerance_loss,
    symbolic_error,
    symbolic_tolerance_loss,
    tolerance_error,
)
from robust_perception.training.lane.network import LaneNetwork

pixels, tolerances, seeds = st.floats(-50, 50), st.floats(0, 20), st.integers(0, 10**6)


def scalar(value):
    return torch.tensor(value, dtype=torch.float64)


def distance_to_tolerance(point, label, tolerance):
    """Equation 1."""
    if label - tolerance <= point <= label + tolerance:
        return 0
    return min(abs(point - (label - tolerance)), abs(point - (label + tolerance)))


@given(seeds)
def test_lemma_1_without_tolerance_the_loss_is_the_mse(seed):
    prediction, label = 30 * torch.randn(2, 7, 3, generator=torch.Generator().manual_seed(seed))
    expected = torch.linalg.vector_norm(prediction - label, dim=1).square().mean()
    torch.testing.assert_close(interval_tolerance_loss(prediction, label, 0), expected)


@given(pixels, pixels, tolerances)
def test_lemma_2_the_clipped_form_is_the_error(prediction, label, tolerance):
    error = tolerance_error(scalar(prediction), scalar(label), tolerance).item()
    assert error == pytest.approx(distance_to_tolerance(prediction, label, tolerance), abs=1e-9)


@given(pixels, st.floats(0, 60), pixels, tolerances)
def test_lemma_3_the_symbolic_error_is_the_mean_over_the_two_ends(centre, radius, label, tolerance):
    lower, upper = centre - radius, centre + radius
    outside = [(lower, min(upper, label - tolerance)), (max(lower, label + tolerance), upper)]
    expected = sum(distance_to_tolerance((a + b) / 2, label, tolerance) for a, b in outside if a <= b)
    error = symbolic_error(Interval(scalar(centre), scalar(radius)), scalar(label), tolerance).item()
    assert error == pytest.approx(expected, abs=1e-9)


@given(seeds, tolerances)
def test_lemma_4_without_perturbation_the_symbolic_loss_is_the_interval_loss(seed, tolerance):
    torch.manual_seed(seed)
    network, features = LaneNetwork().double().eval(), torch.rand(2, 32, 1, 160).double()
    prediction = network.affordances(network.scorer(features))
    label = prediction.detach() + 20 * torch.randn_like(prediction)
    bounds = network.affordance_bounds(network.feature_bounds(features, 0.0))
    torch.testing.assert_close(
        symbolic_tolerance_loss(bounds, label, tolerance), interval_tolerance_loss(prediction, label, tolerance)
    )
