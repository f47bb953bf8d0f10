import json

import numpy as np
import pytest
import torch

from robust_perception import LanePerception
from robust_perception.lane.strip import CELL_PX, CELLS, ROW_TAPS, ROWS, spread, tap_indices, tap_positions
from robust_perception.models import SHIPPED_LANE
from robust_perception.training import tasks
from robust_perception.training.export import TorchModel
from robust_perception.training.lane.batches import Batches
from robust_perception.training.lane.export import load_lane
from robust_perception.training.lane.network import LEVELS_PER_UNIT, take_strip
from robust_perception.training.lane.objective import stage_at
from robust_perception.training.lane.settings import LaneSettings
from robust_perception.training.lane.warp import Road


@pytest.fixture
def config(tmp_path):
    (tmp_path / "small.yaml").write_text("batch: 4\nrendered_frames: 0\ncalibration_frames: 0\nsave_every: 1\n")
    return tmp_path / "small.yaml"


@pytest.mark.parametrize(
    ("method", "stages"),
    [("mse", ["mse"]), ("interval", ["mse", "interval"]), ("symbolic", ["mse", "interval", "symbolic"])],
)
def test_each_method_goes_through_the_earlier_ones(cli, tusimple, tmp_path, config, monkeypatch, method, stages):
    monkeypatch.setattr(tasks, "export_checkpoint", lambda *_: None)
    status, _, err = cli(
        "train", "lane", tusimple, "--out", tmp_path / "run", "--config", config, "--method", method, "--steps", 6
    )
    assert status == 0, err
    log = [json.loads(line) for line in (tmp_path / "run/log.jsonl").read_text().splitlines()]
    assert list(dict.fromkeys(key for line in log for key in line if key in ("mse", "interval", "symbolic"))) == stages


def test_epsilon_ramps_up_in_the_last_stage():
    stages = [stage_at(step, LaneSettings(steps=100)) for step in (0, 10, 12, 20, 99)]
    assert [name for name, _ in stages] == ["mse", "interval", "certified", "certified", "certified"]
    assert 0 == stages[2][1] < stages[3][1] < stages[4][1] == 1


def test_fine_tuning_exports_the_same_network_and_lemma_5_is_reported(cli, tusimple, tmp_path, config, roads):
    config.write_text(config.read_text() + "learning_rate: 0.00001\ntolerance_px: 30\n")
    run = tmp_path / "run"
    status, _, err = cli(
        "train", "lane", tusimple, "--out", run, "--config", config, "--init", SHIPPED_LANE, "--steps", 2
    )
    assert status == 0, err
    assert "certified" in json.loads((run / "log.jsonl").read_text().splitlines()[0])
    in_torch, exported = LanePerception(TorchModel(*load_lane(run))), LanePerception(run / "lane.onnx")
    for image in (roads[0][0].image, roads[1][0].image[::2, ::2]):
        for name, values in in_torch.outputs(image).items():
            np.testing.assert_allclose(exported.outputs(image)[name], values, rtol=1e-4, atol=1e-2, err_msg=name)

    # The validation frame becomes a copy of a training frame, so its features are within any kappa.
    (tusimple / "clips/0601/3/20.jpg").write_bytes((tusimple / "clips/0601/0/20.jpg").read_bytes())
    lemma = json.loads(cli("evaluate", "lane", tusimple, "--model", run / "lane.onnx", "--json")[1])["lemma_5"]
    assert lemma == {"training_frames": 3, "with_zero_symbolic_loss": 3, "new_frames": 1, "within_kappa_of_one": 1}


def test_the_experiment_runs_and_draws(cli, tusimple, tmp_path, config):
    status, out, err = cli(
        "experiment", "lane", tusimple, "--out", tmp_path / "out", "--config", config, "--seeds", 1, "--steps", 2
    )
    assert status == 0, err
    models = json.loads((tmp_path / "out/fgsm.json").read_text())["models"]
    assert list(models) == ["certified", "seed1-before", "seed1-after", "seed1-control"]
    assert (models["certified"]["step"][0] or 99) > 4
    assert (tmp_path / "out/fgsm.png").stat().st_size > 10_000
    assert "seed1-after" in out


def test_a_grey_level_moves_a_cell_by_at_most_a_grey_level():
    generator = torch.Generator().manual_seed(0)
    frame, taps = torch.randint(1, 255, (451, 803, 3), generator=generator), torch.tensor(tap_indices(803, 451))
    changes = [
        take_strip(frame + torch.tensor(signs), taps) - take_strip(frame, taps) for signs in ((1, 1, 1), (-1, 1, 1))
    ]
    for channel, change in enumerate(changes):
        assert change[0, channel].numpy() * LEVELS_PER_UNIT == pytest.approx(1, abs=1e-4)


def test_augmented_labels_lie_on_the_markings(roads):
    road = Road.of(roads[0][0].image, roads[0][1].ego_lane())
    batch = Batches(lambda _: road, np.ones(1), [roads[1][1].ego_lane()], LaneSettings(batch=64))[0]
    bands = np.abs(tap_positions()[0][:, None] - np.array(ROWS)).argmin(axis=0) // ROW_TAPS
    cells = np.rint((batch.markings.view(-1, 2, 5).numpy() - 640) / spread(ROWS) / CELL_PX + (CELLS - 1) / 2).astype(
        int
    )
    profile = [
        batch.strips[np.arange(64)[:, None, None], 0, bands, (cells + 2 * shift).clip(0, CELLS - 1)].mean()
        for shift in range(-4, 5)
    ]
    assert np.argmax(profile) == 4
