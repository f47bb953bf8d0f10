"""The shipped model, on rendered streets that it was not trained on."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_perception import InputError, LaneCamera, LanePerception
from robust_perception.lane.card import LaneCard
from robust_perception.lane.ground import on_ground
from robust_perception.lane.result import Bounded, at_row
from robust_perception.lane.strip import ROWS
from robust_perception.models import SHIPPED_LANE, SHIPPED_STEREO
from robust_perception.models.session import ModelFile
from robust_perception.sources.lane_faults import LANE_FAULTS, MILD_CHANGES


def test_the_markings_are_where_the_labels_say(lane, roads):
    for frame, label in roads:
        result, truth = lane(frame.image), label.ego_lane()
        assert result.verdict.trusted, result.verdict.message
        assert result.center_px.within(10, truth.center)
        found = [[item.value for item in result.line(side)] for side in ("left", "right")]
        np.testing.assert_allclose(found, truth.at(ROWS), atol=10)
        assert result.affordances["width_px"].value == pytest.approx(found[1][2] - found[0][2], abs=0.01)


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080), (1000, 750)])
def test_other_sizes_answer_in_their_own_pixels(lane, roads, size):
    image = roads[0][0].image
    result = lane(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    assert result.center_px.value * 1280 / size[0] == pytest.approx(lane(image).center_px.value, abs=3)


@pytest.mark.parametrize("epsilon", [1, 3, 8])
@pytest.mark.parametrize("size", [(1280, 720), (803, 451)])
def test_no_corner_escapes_the_bounds(roads, epsilon, size):
    perception, rng = LanePerception(epsilon=epsilon), np.random.default_rng(0)
    image, camera = cv2.resize(roads[1][0].image, size), LaneCamera(900, 900, size[0] / 2, size[1] / 3, 1.6, 0.0)
    bounds = perception(image, camera).affordances
    for blocks in (1, 4, 16, 64, 200, 800):
        signs = cv2.resize(rng.choice([-1.0, 1.0], (blocks, blocks, 3)), size, interpolation=cv2.INTER_NEAREST)
        attacked = perception((image + epsilon * signs).clip(0, 255).astype(np.uint8), camera)
        assert all(item.lower <= attacked.affordances[name].value <= item.upper for name, item in bounds.items())


def test_epsilon_and_kappa_are_set_at_run_time(roads):
    image = roads[0][0].image
    results = [LanePerception(epsilon=epsilon, kappa=epsilon / 20)(image) for epsilon in (0, 1, 2, 255)]
    assert len({result.center_px.value for result in results}) == 1
    for bounds in ([r.center_px for r in results], [r.feature_bounds["center_px"] for r in results]):
        assert all(item.lower < item.value < item.upper for item in bounds)
        assert 0 < bounds[0].half_width < 0.3 < bounds[2].half_width < bounds[3].half_width
    assert results[-1].verdict.reasons == ["half_width", "line_half_width"]


@pytest.mark.parametrize("fault", LANE_FAULTS)
def test_a_frame_without_a_lane_is_flagged_even_at_epsilon_0(roads, fault):
    perception = LanePerception(epsilon=0)
    assert all("unfamiliar" in perception(LANE_FAULTS[fault](frame.image)).verdict.reasons for frame, _ in roads)


@pytest.mark.parametrize("change", MILD_CHANGES)
def test_mild_changes_stay_trusted(lane, roads, change):
    assert all(lane(MILD_CHANGES[change](frame.image)).verdict.trusted for frame, _ in roads)


def test_a_frozen_stream_is_flagged(roads):
    perception = LanePerception()
    reasons = [perception(roads[0][0].image, None, k * 3 * 10**8).verdict.reasons for k in range(3)]
    assert reasons == [[], [], ["frozen_stream"]]
    assert [perception(roads[1][0].image, None, 0).verdict.trusted for _ in range(7)] == [True] * 6 + [False]


@given(st.floats(-1.5, 1.5), st.floats(-0.08, 0.08), st.floats(0.02, 0.2), st.floats(1.2, 2.2), st.booleans())
def test_metres_undo_a_pitched_camera(offset, heading, pitch, height, knows_pitch):
    pixels, ahead = {}, {}
    for row in ROWS:
        ahead[row] = height / math.tan(pitch + math.atan((row - 360) / 1100))
        depth = ahead[row] * math.cos(pitch) + height * math.sin(pitch)
        centre, width = 630 - 1000 * (offset + ahead[row] * math.tan(heading)) / depth, 1000 * 3.6 / depth
        pixels |= {at_row(name, row): Bounded(x, x - 1, x + 1) for name, x in (("center", centre), ("width", width))}
    metric, path = on_ground(
        pixels, list(ROWS), LaneCamera(1000, 1100, 630, 360, height, pitch if knows_pitch else None)
    )
    expected = {"offset_m": offset + ahead[500] * math.tan(heading), "width_m": 3.6, "heading_rad": heading}
    assert {name: item.value for name, item in metric.items()} == pytest.approx(expected, abs=1e-6)
    assert all(item.lower < item.value < item.upper for item in metric.values())
    assert path[0] == pytest.approx((ahead[600], offset + ahead[600] * math.tan(heading)))


def test_a_camera_that_does_not_fit_the_lane_is_flagged(lane, roads):
    frame = roads[0][0]
    assert 3.4 < lane(frame.image, frame.camera).affordances["width_m"].value < 3.85
    for height, pitch in ((1.63, -0.2), (1.63, 0.0), (5.3, 0.12), (5.3, None)):
        result = lane(frame.image, LaneCamera(1000, 1000, 640, 360, height, pitch))
        assert (result.verdict.reasons, result.path) == (["off_ground"], [])


def test_nan_is_never_trusted(roads):
    class Broken(ModelFile):
        def run(self, inputs):
            outputs = super().run(inputs)
            outputs["bounds"][1, 0] = np.nan
            return outputs

    assert not LanePerception(Broken(SHIPPED_LANE, LaneCard))(roads[0][0].image).verdict.trusted


def test_bad_arguments_raise_one_clear_error(lane):
    for call, cause in (
        (lambda: LanePerception(epsilon=-1), "epsilon is -1"),
        (lambda: LanePerception(kappa=math.nan), "kappa is nan"),
        (lambda: LanePerception(SHIPPED_STEREO), "a stereo model, where a lane model is needed"),
        (lambda: lane(np.zeros((20, 30, 3), np.uint8)), "30x20"),
        (lambda: LaneCamera(1000, 1000, 640, 360, 160), "give metres"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
