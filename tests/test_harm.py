from dataclasses import replace

import pytest

from robust_perception.scoring.harm import Baseline
from robust_perception.scoring.outcomes import Outcome, area_under_curve, counts
from robust_perception.sources.kitti_labels import KittiObject
from robust_perception.stereo.boxes import Box3D
from robust_perception.stereo.result import Detection

CAR = Detection((0, 1, 20), (4, 1.6, 1.5), 0, "car", 0.9, (100, 100, 200, 150), True)
LABEL = KittiObject("car", 0, 0, 0, CAR.box2d, Box3D(CAR.center, CAR.size, 0))
GHOST = replace(CAR, box2d=(400, 100, 480, 141), trusted=False)


@pytest.mark.parametrize(
    ("objects", "harms"),
    [
        ([CAR], []),
        ([], ["lost"]),
        ([replace(CAR, label="cyclist")], ["lost"]),
        ([replace(CAR, box2d=(133, 100, 233, 150))], []),
        ([replace(CAR, box2d=(134, 100, 234, 150))], ["lost", "false_car"]),
        ([replace(CAR, center=(0.6, 1, 20.7))], []),
        ([replace(CAR, center=(0.6, 1, 20.9))], ["moved"]),
        ([CAR, GHOST], ["false_car"]),
        ([CAR, replace(GHOST, box2d=(400, 100, 480, 140))], []),
    ],
)
def test_each_harm_at_its_limit(objects, harms):
    assert Baseline([LABEL], [CAR]).harms(objects) == harms


@pytest.mark.parametrize(
    "change", [{"occlusion": 1}, {"truncation": 0.2}, {"box": replace(LABEL.box, center=(0, 1, 30.5))}, {"kind": "van"}]
)
def test_only_easy_cars_nearby_count_as_lost(change):
    assert Baseline([replace(LABEL, **change)], [CAR]).harms([]) == []


def test_what_the_clean_frame_got_wrong_already_is_no_harm():
    assert Baseline([LABEL], [GHOST]).harms([GHOST]) == []
    for kind in ("van", "dontcare"):
        assert Baseline([replace(LABEL, kind=kind, box2d=GHOST.box2d)], []).harms([GHOST]) == []


def test_counts_and_the_area_under_the_curve():
    def outcome(alarm, *harms):
        return Outcome(frame="0", reasons=["check"] * (alarm > 1), alarm=alarm, harms=harms, detections=[])

    changed = [outcome(0.5), outcome(0.9, "lost"), outcome(2, "lost"), outcome(3)]
    assert counts(changed) == {"frames": 4, "flagged": 2, "harmed": 2, "silent_failures": 1}
    assert area_under_curve([outcome(0.5), outcome(0.7)], changed) == 6.5 / 8
