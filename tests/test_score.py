"""The expected values are those of KITTI's C++ devkit."""

import json
import math

import pytest
from helpers import one_error

FRAMES = 60


def line(kind="Car", x=0.0, left=100, height=60, turn=0.0, score=None):
    text = f"{kind} 0 0 {turn} {left} 150 {left + 90} {150 + height} 1.5 1.6 3.9 {x} 1.65 20 {turn}"
    return text if score is None else f"{text} {score}"


@pytest.fixture
def score(cli, tmp_path):
    def run(labels, results, frames=FRAMES, result_frames=None):
        """`results` takes a score, which differs from frame to frame."""
        for folder in ("labels", "results"):
            (tmp_path / folder).mkdir()
        for index in range(frames):
            (tmp_path / f"labels/{index:06d}.txt").write_text("\n".join(labels))
            if index < (result_frames or frames):
                (tmp_path / f"results/{index:06d}.txt").write_text("\n".join(results(0.9 - index / 200)))
        status, out, err = cli("score", tmp_path / "labels", tmp_path / "results", "--json")
        return (json.loads(out)["ap"]["car"] if status == 0 else status), err

    return run


def r40(scores, *metrics, level="moderate"):
    return [round(scores[level][metric]["r40"], 2) for metric in metrics]


@pytest.mark.parametrize(("cars", "at_40", "at_11"), [(1, 0, 9.09), (2, 2.5, 9.09), (40, 97.5, 90.91), (41, 100, 100)])
def test_perfect_cars(score, cars, at_40, at_11):
    scores, err = score([line()], lambda s: [line(score=s)], frames=cars)
    for metric in ("2d", "aos", "bev", "3d"):
        assert scores["moderate"][metric] == pytest.approx({"r40": at_40, "r11": at_11}, abs=0.005)
    assert ("fewer than 41" in err) == (cars < 41)


def test_a_car_exactly_40_px_high_is_not_easy(score):
    scores, _ = score([line(height=40)], lambda s: [line(height=40, score=s)])
    assert (scores["easy"]["objects"], scores["moderate"]["objects"]) == (0, FRAMES)
    assert r40(scores, "2d") == [100]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("DontCare -1 -1 -10 590 140 720 220 -1 -1 -1 -1000 -1000 -1000 -10", [100, 50, 50]),
        (line("Van", x=9, left=600), [100, 100, 100]),
        (line("Truck", x=9, left=600), [50, 50, 50]),
    ],
)
def test_an_extra_top_scoring_detection(score, other, expected):
    scores, _ = score([line(), other], lambda s: [line(score=s), line(x=9, left=600, score=0.99)])
    assert r40(scores, "2d", "bev", "3d") == expected


def test_frames_without_a_result_file_count_as_missed(score):
    scores, err = score([line()], lambda s: [line(score=s)], frames=120, result_frames=60)
    assert r40(scores, "2d", "3d") == [50, 50]
    assert "60 of 120 frames have no result file" in err


def test_a_heading_turned_by_pi(score):
    assert r40(score([line()], lambda s: [line(turn=math.pi, score=s)])[0], "3d", "aos") == [100, 0]


@pytest.mark.parametrize(("slide", "expected"), [(0.6, 100), (0.75, 0)])
def test_a_car_slid_along_its_length(score, slide, expected):
    assert r40(score([line()], lambda s: [line(x=slide, score=s)])[0], "2d", "3d") == [100, expected]


def test_a_duplicate_is_a_false_alarm(score):
    scores, _ = score([line()], lambda s: [line(score=s), line(left=102, x=0.1, score=s)])
    assert r40(scores, "2d", "3d") == [50, 50]


def test_results_without_scores(score):
    status, err = score([line()], lambda s: ["", line()])
    assert status == 1
    assert "000000.txt, line 2: the score" in one_error(err)
