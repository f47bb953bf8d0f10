import json

import numpy as np
import pytest
import torch

from robust_perception import InputError, LanePerception
from robust_perception.lane.result import AFFORDANCES
from robust_perception.models import SHIPPED_LANE
from robust_perception.sources.opening import Choices, open_lane
from robust_perception.training.lane import attacks
from robust_perception.training.lane.export import load_lane


@pytest.fixture
def attack(cli, tusimple, tmp_path):
    def run(kind, epsilon):
        out = tmp_path / f"{kind}{epsilon}"
        arguments = "--attack", kind, "--epsilon", epsilon, "--steps", 8, "--split", "val", "--json"
        status, text, err = cli("attack", "lane", tusimple, "--out", out, *arguments)
        assert status == 0, err
        return json.loads(text), out / "frames"

    return run


def test_attacks_stay_inside_the_bounds_and_beat_noise(attack):
    runs = [attack(kind, epsilon)[0] for kind, epsilon in (("corners", 2), ("fgsm", 2), ("pgd", 2), ("pgd", 6))]
    assert [run["escapes_from_the_bounds"] for run in runs] == [0] * 4
    noise, fgsm, pgd, stronger = (run["largest_move_px"] for run in runs)
    assert 0 < noise < fgsm <= pgd < stronger


@pytest.mark.parametrize("epsilon", [0, 2])
def test_attacked_frames_are_a_source_within_epsilon(attack, tusimple, epsilon):
    summary, frames = attack("pgd", epsilon)
    [clean], [attacked] = open_lane(tusimple, Choices("val")), open_lane(frames)
    assert attacked.name == clean.name
    assert np.abs(attacked.image.astype(int) - clean.image).max() == epsilon
    perception = LanePerception()
    move = abs(perception(attacked.image).center_px.value - perception(clean.image).center_px.value)
    assert move == pytest.approx(summary["largest_move_px"], abs=1e-3)


def test_a_step_stays_in_range():
    image = np.array([0, 128, 255], np.uint8)
    assert [attacks.stepped(image, torch.tensor(step)).tolist() for step in (-2.0, 2.0)] == [
        [0, 126, 253],
        [2, 130, 255],
    ]


def test_a_zero_gradient_is_an_error(roads):
    network = load_lane(SHIPPED_LANE)[0]
    network.scorer[-1].weight.data.zero_()
    with pytest.raises(InputError, match="gradient is zero"):
        attacks.gradient_sign(network, roads[0][0].image)


def test_no_feature_perturbation_escapes_the_exported_feature_bounds(lane, roads):
    network, image = load_lane(SHIPPED_LANE)[0], roads[0][0].image
    features, bounds = torch.tensor(lane.outputs(image)["features"])[None], lane(image).feature_bounds["center_px"]
    for side in (1, -1):
        change = torch.zeros_like(features, requires_grad=True)
        for _ in range(10):
            centre = network.affordances(network.scorer(features + change))[0, AFFORDANCES.index("center_px")]
            change.data = side * lane.kappa * torch.autograd.grad(centre, change)[0].sign()
        assert bounds.lower <= centre.item() <= bounds.upper
        assert side * (centre.item() - bounds.value) > 0.1 * bounds.half_width


def test_the_adaptive_attack_moves_the_centre_and_stays_trusted(attack):
    summary = attack("adaptive", 1)[0]
    assert (summary["flagged"], summary["escapes_from_the_bounds"]) == (0, 0)
    assert summary["largest_move_px"] > attack("corners", 1)[0]["largest_move_px"]
