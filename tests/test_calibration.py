import numpy as np
import pytest

from robust_perception import InputError
from robust_perception.calibration import Calibrator, conformal_threshold, frames_needed
from robust_perception.stereo.card import StereoCard
from robust_perception.verdict import Check, Verdict


def gather(images, false_alarms=0.02, fixed=0.0):
    rng, calibrator = np.random.default_rng(0), Calibrator(["small", "large"], false_alarms)
    for index, image in enumerate(images):
        checks = {
            "small": Check(rng.uniform(0, 1), 0),
            "large": Check(rng.uniform(0, 100), 0),
            "fixed": Check(fixed, 1),
        }
        if calibrator.wants(index * 10**9):
            calibrator.add(image, Verdict(checks), scale_only=False)
    return calibrator.calibrated(StereoCard(method="plain"), "drive")


def noise(count):
    return np.random.default_rng(1).integers(0, 256, (count, 16, 48, 3), np.uint8)


def test_the_false_alarm_rate_holds_on_average():
    scores = np.random.default_rng(0).lognormal(size=(20_000, 100))
    alarms = [row[0] > conformal_threshold(row[1:].tolist(), 0.05) for row in scores]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.004)
    assert [frames_needed(rate) for rate in (0.02, 0.05, 0.03)] == [49, 19, 33]


def test_each_check_gets_its_own_scale():
    card = gather(noise(200))
    assert (card.calibration.scale_frames, card.calibration.threshold_frames) == (40, 160)
    assert card.tolerances == pytest.approx({"small": 1, "large": 100}, rel=0.25)


def test_a_parked_recording_is_refused():
    with pytest.raises(InputError, match="these 200 frames hold 1"):
        gather(noise(1).repeat(200, axis=0))


def test_a_faulty_recording_is_refused():
    with pytest.raises(InputError, match="needs clean frames, but 200 fail, most with fixed"):
        gather(noise(200), fixed=2)
