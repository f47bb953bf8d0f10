import json

import cv2
import numpy as np
import pytest
from helpers import lines_of, one_error

from robust_perception import LanePerception
from robust_perception.sources.folder_writer import write_lane_frame
from robust_perception.sources.opening import Choices, open_lane
from robust_perception.sources.rendered import RenderedLaneDrive

CAMERA = (
    "image_width: 1280\nimage_height: 720\nprojection_matrix:\n  data: [1000, 0, 640, 0, 0, 1000, 240, 0, 0, 0, 1, 0]\n"
)


def test_lane_writes_what_the_api_returns(cli, tusimple, tmp_path):
    assert cli("lane", tusimple, "--out", tmp_path / "out", "--epsilon", 0.5)[0] == 0
    perception = LanePerception(epsilon=0.5)
    for line, frame in zip(lines_of(tmp_path / "out"), open_lane(tusimple), strict=True):
        assert (line["frame"], line["trusted"], line["epsilon"]) == (frame.name, True, 0.5)
        for name, item in perception(frame.image).affordances.items():
            assert line[name] == pytest.approx(vars(item))
        assert "offset_m" not in line


def test_metres_need_a_calibration_and_a_height_and_survive_a_bag(cli, tusimple, tmp_path):
    (tmp_path / "camera.yaml").write_text(CAMERA)
    assert "--calibration" in one_error(cli("lane", tusimple, "--out", tmp_path / "out", "--height", 1.63)[2])
    assert cli("convert", tusimple, tmp_path / "bag", "--calibration", tmp_path / "camera.yaml")[0] == 0
    assert cli("lane", tmp_path / "bag", "--out", tmp_path / "out", "--height", 1.63)[0] == 0
    lines = lines_of(tmp_path / "out")
    assert list(np.diff([line["stamp_ns"] for line in lines])) == [50_000_000] * 3
    for line in lines:
        assert 3.3 < line["width_m"]["value"] < 3.95
        assert line["offset_m"]["value"] == pytest.approx((640 - line["center_px"]["value"]) * 1.63 / 260, abs=0.03)
        assert line["path"][2][0] == pytest.approx(1630 / 260, abs=0.3)


def test_a_missing_image_gets_a_verdict_and_no_centre(cli, tusimple, tmp_path):
    (tusimple / "clips/0601/1/20.jpg").unlink()
    status, _, err = cli("lane", tusimple, "--out", tmp_path / "out")
    assert status == 1
    assert "clips/0601/1/20.jpg is missing" in one_error(err)
    assert [(line["trusted"], line["center_px"] is None) for line in lines_of(tmp_path / "out")][:2] == [
        (True, False),
        (False, True),
    ]


def test_evaluate_shows_accuracy_beside_the_bounds(cli, tusimple):
    found = json.loads(cli("evaluate", "lane", tusimple, "--split", "train", "--faults", "--json")[1])
    assert found["model"]["mean_error_px"] < 5 < found["constant"]["mean_error_px"]
    assert (found["model"]["certified_share"], found["by_epsilon"]["8"]["median_half_width_px"] > 5) == (1, True)
    assert (found["flagged"], found["faults"]["blank"]["flagged"], found["faults"]["jpeg_50"]["flagged"]) == (0, 3, 0)
    assert "a constant" in cli("evaluate", "lane", tusimple)[1]


def test_calibrate_sets_the_second_check_only(cli, tmp_path):
    for seed in range(10, 22):
        write_lane_frame(tmp_path / "clean", RenderedLaneDrive(seed=seed).render(70 * seed)[0])
    status, _, err = cli("calibrate", "lane", tmp_path / "clean", "--out", tmp_path / "m.onnx", "--false-alarms", 0.2)
    assert status == 0, err
    card = LanePerception(tmp_path / "m.onnx").card
    assert (card.tolerances, card.calibration.source) == ({"unfamiliar": 0.5}, "clean")  # easy frames: the floor


def test_a_copy_keeps_its_splits(cli, tusimple, tmp_path):
    assert cli("convert", tusimple, tmp_path / "copy", "--folder")[0] == 0
    for split in ("train", "val"):
        for copy, frame in zip(
            open_lane(tmp_path / "copy", Choices(split)), open_lane(tusimple, Choices(split)), strict=True
        ):
            assert (copy.name, np.array_equal(copy.image, frame.image)) == (frame.name, True)


def test_a_video_is_a_source_with_stamps(cli, tmp_path, roads):
    video = cv2.VideoWriter(str(tmp_path / "drive.AVI"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (1280, 720))
    for frame, _ in roads:
        video.write(frame.image)
    video.release()
    assert cli("convert", tmp_path / "drive.AVI", tmp_path / "folder", "--folder")[0] == 0
    assert cli("lane", tmp_path / "folder", "--out", tmp_path / "out")[0] == 0
    for index, (line, (_, label)) in enumerate(zip(lines_of(tmp_path / "out"), roads, strict=True)):
        assert line["stamp_ns"] == index * 40_000_000
        assert line["center_px"]["value"] == pytest.approx(label.ego_lane().center, abs=10)
