import time

import numpy as np
import pytest
from helpers import read_bag

from robust_perception.messages.images import image_message
from robust_perception.messages.types import make_header, stamp_of
from robust_perception.runs import flight


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Records 0.3 MB frames at 1 Hz on a made-up clock. Returns the frames in each bag, and the complaints."""

    def run(count, flagged, seconds, budget_mb):
        now, complaints = [0], []
        monkeypatch.setattr(flight, "time", type("Clock", (), {"monotonic": lambda: now[0], "time_ns": time.time_ns}))
        recorder = flight.FlightRecorder(tmp_path, "lane", seconds, budget_mb, complaints.append)
        for now[0] in range(count):
            image = image_message(make_header(now[0], ""), np.zeros((100, 1000, 3), np.uint8))
            recorder.add({"image": image}, now[0] in flagged)
        recorder.close()
        bags = sorted(tmp_path.glob("lane_flag_2*"))
        assert sum(file.stat().st_size for bag in bags for file in bag.iterdir()) <= budget_mb * 10**6
        return [[stamp_of(image) for image in read_bag(bag)["/image"]] for bag in bags], complaints

    return run


def test_each_flag_gets_the_seconds_around_it_and_close_ones_share_a_bag(record):
    assert record(40, {10, 11, 30}, 2, 100) == ([[8, 9, 10, 11, 12, 13], [28, 29, 30, 31, 32]], [])


def test_nothing_is_written_without_a_flag(record):
    assert record(20, set(), 2, 100) == ([], [])


def test_the_oldest_bags_make_room_and_other_files_stay(record, tmp_path):
    (tmp_path / "lane_flag_mine").mkdir()
    bags, _ = record(100, range(5, 100, 10), 1, 4)
    assert bags == [[k - 1, k, k + 1] for k in (65, 75, 85, 95)]
    assert (tmp_path / "lane_flag_mine").exists()


def test_a_window_over_the_budget_is_cut_but_keeps_the_flagged_frame(record):
    [frames], _ = record(200, {100}, 60, 4)
    assert frames[0] < 100 < frames[-1]


def test_a_budget_under_one_frame_is_reported(record):
    bags, complaints = record(3, {1}, 0, 0.2)
    assert bags == []
    assert "over record_budget_mb" in complaints[0]


def test_a_lasting_fault_keeps_its_onset_and_the_bag_before_it(record):
    assert record(90, {5, *range(30, 90)}, 1, 4) == ([[4, 5, 6], [29, 30, 31, 32, 33, 34]], [])
