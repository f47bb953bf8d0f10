import itertools
from typing import NamedTuple

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from robust_perception.training.export import to_onnx
from robust_perception.training.lane.bounds import FLOAT32_ROUNDOFF, Interval, propagate
from robust_perception.training.lane.layers import NormalisedConv, PlaceBias, SoftArgmax

seeds = st.integers(0, 10**6)


class Ends(NamedTuple):
    lower: torch.Tensor
    upper: torch.Tensor


class Bounded(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, x, epsilon):
        bounds = propagate(self.layers, Interval(x, torch.zeros_like(x) + epsilon), FLOAT32_ROUNDOFF)
        return Ends(bounds.lower, bounds.upper)


def small_network(seed):
    torch.manual_seed(seed)
    first = NormalisedConv(2, 4, (3, 3), padding=1)
    first.gain.data, first.mean.data = torch.tensor([1.0, -2, 0.5, -0.1]), torch.randn(4)  # some scales are negative
    places = PlaceBias(4, 6)
    places.bias.data.normal_()
    layers = first, places, nn.Hardtanh(0, 1.2), nn.Conv2d(4, 3, (4, 1)), nn.ReLU(), SoftArgmax(3, 6), nn.Linear(3, 2)
    return Bounded(*layers).eval().requires_grad_(False)


def test_bounds_that_one_can_check_by_eye_also_after_export():
    layer = nn.Linear(2, 1, bias=False)
    layer.weight.data = torch.tensor([[1.0, -2.0]])
    inputs = {"x": torch.tensor([[0.5, 0.5]]), "epsilon": torch.tensor([0.1])}
    session = onnxruntime.InferenceSession(
        to_onnx(Bounded(layer), inputs, Ends._fields, {}).SerializeToString(), providers=["CPUExecutionProvider"]
    )
    for lower, upper in (Bounded(layer)(**inputs), session.run(None, {k: v.numpy() for k, v in inputs.items()})):
        assert -0.8 - 1e-4 < lower.item() <= -0.8
        assert -0.2 <= upper.item() < -0.2 + 1e-4


@given(seeds, st.sampled_from([0, 1e-6, 0.01, 0.5, 50]))
def test_no_corner_escapes(seed, epsilon):
    network, x = small_network(seed), torch.randn(1, 2, 4, 6)
    lower, upper = network(x, epsilon)
    outputs = network.layers(x + epsilon * torch.randn(200, 2, 4, 6).sign())
    assert ((lower <= outputs) & (outputs <= upper)).all()


@given(seeds)
def test_the_soft_argmax_rule_is_exact(seed):
    torch.manual_seed(seed)
    layer, box = (
        SoftArgmax(1, 7).double(),
        Interval(3 * torch.randn(1, 1, 1, 7).double(), torch.rand(1, 1, 1, 7).double()),
    )
    signs = torch.tensor(list(itertools.product((-1, 1), repeat=7))).view(-1, 1, 1, 7)
    values, bounds = layer(box.centre + signs * box.radius), propagate([layer], box)
    assert (bounds.lower.item(), bounds.upper.item()) == pytest.approx((values.min().item(), values.max().item()))


def test_the_margin_covers_rounding_that_plain_intervals_miss():
    torch.manual_seed(0)
    layer, x = nn.Linear(500, 64).requires_grad_(False), 1000 * torch.randn(1, 500)
    exact = nn.functional.linear(x.double(), layer.weight.double(), layer.bias.double())
    plain, padded = (propagate([layer], Interval(x, torch.zeros_like(x)), u) for u in (0, FLOAT32_ROUNDOFF))
    assert ((exact < plain.lower) | (exact > plain.upper)).any()
    assert ((padded.lower <= exact) & (exact <= padded.upper)).all()


def test_a_frame_has_the_same_bounds_alone_and_in_a_batch():
    network, x = small_network(0), torch.randn(5, 2, 4, 6)
    np.testing.assert_allclose(torch.stack(network(x, 0.1))[:, 2], torch.stack(network(x[2:3], 0.1))[:, 0], atol=1e-5)


def test_an_unknown_layer_is_refused_by_name():
    with pytest.raises(TypeError, match="BatchNorm2d"):
        propagate([nn.BatchNorm2d(2)], Interval(torch.zeros(1, 2, 1, 1), torch.zeros(1, 2, 1, 1)))
