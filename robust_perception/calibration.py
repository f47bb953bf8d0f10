"""Tolerances by split conformal prediction."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

from .arrays import Floats, Image
from .console import warn
from .errors import InputError
from .models.card import Calibration, Card
from .verdict import Verdict

C = TypeVar("C", bound=Card)

_MIN_GAP_NS = 10**9
_FEWEST_TO_SCALE, _ENOUGH_TO_SCALE = 5, 40
_MAX_FAULTY = 0.1
_MAX_LIKENESS = 0.6
_THUMBNAIL = (48, 16)


class Scenes:
    """Tells a new scene from one that looks like an earlier one."""

    def __init__(self) -> None:
        self._thumbnails: list[Floats] = []

    def add_if_new(self, image: Image) -> bool:
        grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _THUMBNAIL, interpolation=cv2.INTER_AREA)
        detail = (grey - cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.5)).ravel()
        detail /= np.linalg.norm(detail) + 1e-6
        if self._thumbnails and (np.array(self._thumbnails) @ detail).max() > _MAX_LIKENESS:
            return False
        self._thumbnails.append(detail)
        return True


class Calibrator:
    """Gathers the checks of clean frames, then sets their tolerances.

    Some frames give each check a scale. On others, which must be separate scenes that training never
    saw, the largest scaled check gives one threshold for all.
    """

    def __init__(self, checks: Sequence[str], false_alarms: float, floors: Mapping[str, float] | None = None) -> None:
        """Of `checks`, those that the model has. No tolerance is set below its floor, which only helps the rate."""
        self._checks, self._false_alarms, self._floors = checks, false_alarms, floors or {}
        self._separate: list[list[float]] = []
        self._others: list[list[float]] = []
        self._scenes = Scenes()
        self._last_ns: int | None = None
        self._offered, self._faults = 0, Counter[str]()

    def wants(self, stamp_ns: int | None) -> bool:
        """False for a frame too close in time to the last one to be worth measuring."""
        self._offered += 1
        if stamp_ns is not None and self._last_ns is not None and abs(stamp_ns - self._last_ns) < _MIN_GAP_NS:
            return False
        self._last_ns = stamp_ns
        return True

    def add(self, image: Image, verdict: Verdict, *, scale_only: bool) -> None:
        if faults := [reason for reason in verdict.reasons if reason not in self._checks]:
            self._faults[faults[0]] += 1
        else:
            self._checks = [name for name in self._checks if name in verdict.checks]
            separate = not scale_only and self._scenes.add_if_new(image)
            (self._separate if separate else self._others).append([verdict.checks[n].value for n in self._checks])

    def calibrated(self, card: C, source: str) -> C:
        faulty, needed = self._faults.total(), frames_needed(self._false_alarms)
        if faulty > _MAX_FAULTY * (faulty + len(self._separate) + len(self._others)):
            reason = self._faults.most_common(1)[0][0]
            raise InputError(f"{source}: calibration needs clean frames, but {faulty} fail, most with {reason}")
        if len(self._separate) < needed:
            raise InputError(
                f"{source}: {100 * self._false_alarms:g}% false alarms takes {needed} separate scenes that training "
                f"never saw, and these {self._offered} frames hold {len(self._separate)}. Record a longer drive "
                "on the move, or raise --false-alarms"
            )
        if faulty:
            warn(f"{faulty} frames fail a fixed check ({', '.join(self._faults)}), and are left out")
        floors = np.array([self._floors.get(name, 1e-3) for name in self._checks])
        spare = max(0, min(len(self._separate) - needed, _ENOUGH_TO_SCALE - len(self._others)))
        shuffled = np.random.default_rng(0).permutation(np.array(self._separate))
        scaling, deciding = np.array([*self._others, *shuffled[:spare]]), shuffled[spare:]
        if len(scaling) >= _FEWEST_TO_SCALE:
            reach = scaling.mean(axis=0) + 3 * scaling.std(axis=0), np.quantile(scaling, 0.99, axis=0)
            scales = np.maximum(np.maximum(*reach), floors)
        elif card.calibration is not None:
            scales = np.array([card.calibration.scales[name] for name in self._checks])
        else:
            raise InputError(f"{source}: {_FEWEST_TO_SCALE - len(scaling)} more frames are needed to scale the checks")
        threshold = conformal_threshold((deciding / scales).max(axis=1).tolist(), self._false_alarms)
        # The scaling frames are clean too, and may hold scenes that the others lack. Training may have seen
        # them, which flatters the model, so they are held to a third of the rate.
        if len(scaling) >= frames_needed(stricter := self._false_alarms / 3):
            threshold = max(threshold, conformal_threshold((scaling / scales).max(axis=1).tolist(), stricter))
        calibration = Calibration(
            source=source,
            scale_frames=len(scaling),
            threshold_frames=len(deciding),
            false_alarms=self._false_alarms,
            scales=dict(zip(self._checks, scales.tolist(), strict=True)),
            threshold=threshold,
        )
        # The margin keeps the frame that set the threshold on its own side of it, whatever the rounding.
        tolerances = dict(zip(self._checks, np.maximum(scales * threshold * (1 + 1e-4), floors).tolist(), strict=True))
        return card.model_copy(update={"tolerances": tolerances, "calibration": calibration})


def frames_needed(false_alarms: float) -> int:
    return math.ceil(1 / false_alarms - 1 - 1e-9)


def conformal_threshold(scores: Sequence[float], false_alarms: float) -> float:
    """A new score that is exchangeable with these exceeds it with a chance of at most `false_alarms`."""
    return sorted(scores)[math.ceil((len(scores) + 1) * (1 - false_alarms) - 1e-9) - 1]
