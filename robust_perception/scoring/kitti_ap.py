"""Average precision by the rules of KITTI's object benchmark, for all frames at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..sources.kitti_labels import KittiObject
from ..stereo.overlap import area_2d, intersection_2d, iou_2d, iou_ground_and_3d

Frames = Sequence[Sequence[KittiObject]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

RECALL_POINTS = 41
MIN_IOU = {"car": 0.7, "pedestrian": 0.5, "cyclist": 0.5}
DIFFICULTIES = {"easy": (40, 0, 0.15), "moderate": (25, 1, 0.3), "hard": (25, 2, 0.5)}
"""Height in pixels that an object must exceed, and its largest occlusion and truncation."""
METRICS = ("2d", "aos", "bev", "3d")
_NEIGHBOURS = {"car": "van", "pedestrian": "person_sitting"}
_NO_ALPHA = -10


@dataclass(frozen=True)
class Precision:
    """In percent."""

    r11: float
    r40: float


@dataclass(frozen=True)
class Scores:
    objects: int
    """Labelled objects of this class and difficulty."""
    metrics: dict[str, Precision]
    """By name in `METRICS`. Empty without objects, and without `aos` if the results give no angle."""


def average_precision(
    labels: Frames, results: Frames, classes: Iterable[str] = MIN_IOU
) -> dict[str, dict[str, Scores]]:
    """By class, then by difficulty."""
    truth, found = _Table.of(labels), _Table.of(results)
    per_frame = np.bincount(found.frame, minlength=len(results))
    label = np.repeat(np.arange(len(truth.frame)), per_frame[truth.frame])
    result = (np.cumsum(per_frame) - per_frame)[truth.frame[label]] + _rank_in_run(label)
    overlaps = {"2d": iou_2d(truth.box2d[label], found.box2d[result])}
    overlaps["bev"], overlaps["3d"] = iou_ground_and_3d(truth.box3d[label], found.box3d[result])

    unlabelled = (truth.kind == "dontcare")[label]
    boxes = found.box2d[result[unlabelled]]
    covered = np.zeros(len(found.frame))
    share = intersection_2d(truth.box2d[label[unlabelled]], boxes) / np.maximum(area_2d(boxes), 1e-12)
    np.maximum.at(covered, result[unlabelled], share)

    def scores(kind: str, min_height: int, max_occlusion: int, max_truncation: float) -> Scores:
        wanted = (truth.kind == kind) & (truth.height > min_height)
        wanted &= (truth.occlusion <= max_occlusion) & (truth.truncation <= max_truncation)
        if not wanted.any():
            return Scores(0, {})
        counted = (found.kind == kind) & (found.height >= min_height)
        eligible = np.isin(truth.kind, [kind, _NEIGHBOURS.get(kind, kind)])[label]
        eligible &= (counted | (found.height < min_height))[result]
        metrics = {}
        for name, overlap in overlaps.items():
            close = eligible & (overlap > MIN_IOU[kind])
            # DontCare regions have no 3D box, so they excuse a false alarm in 2D only.
            blamed = counted & (covered <= MIN_IOU[kind]) if name == "2d" else counted
            pairs = _Pairs(truth, found, label[close], result[close], overlap[close])
            metrics[name], orientation = pairs.precision(wanted, counted, blamed)
            if name == "2d" and not (found.alpha == _NO_ALPHA).any():
                metrics["aos"] = orientation
        return Scores(int(wanted.sum()), metrics)

    return {kind: {name: scores(kind, *limits) for name, limits in DIFFICULTIES.items()} for kind in classes}


@dataclass(frozen=True)
class _Table:
    frame: Indices
    kind: NDArray[np.str_]
    box2d: Floats
    box3d: Floats
    height: Floats
    truncation: Floats
    occlusion: Floats
    alpha: Floats
    score: Floats

    @classmethod
    def of(cls, frames: Frames) -> "_Table":
        items = [item for frame in frames for item in frame]
        rows = [
            (
                *o.box2d,
                *o.box.center,
                *o.box.size,
                o.box.yaw,
                o.truncation,
                o.occlusion,
                o.alpha,
                o.score or 0,
            )
            for o in items
        ]
        values = np.array(rows, dtype=np.float64).reshape(-1, 15)
        frame = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
        kind = np.array([item.kind[:16] for item in items], dtype=np.str_)
        height = abs(values[:, 3] - values[:, 1])
        return cls(frame, kind, values[:, :4], values[:, 4:11], height, *values[:, 11:].T)


@dataclass(frozen=True)
class _Pairs:
    """Every label and result that overlap enough to be matched."""

    truth: _Table
    found: _Table
    label: Indices
    result: Indices
    overlap: Floats

    def precision(self, wanted: Mask, counted: Mask, blamed: Mask) -> tuple[Precision, Precision]:
        """Average precision and orientation similarity. Unmatched `blamed` results are false alarms."""
        score, good = self.found.score[self.result], wanted[self.label] & counted[self.result]
        matched = self._match(score, np.array([-np.inf]))[:, 0]
        thresholds = _thresholds(score[matched & good], int(wanted.sum()))

        matched = self._match(np.where(counted[self.result], self.overlap, 0), thresholds)
        hits = matched[good].sum(axis=0)
        false = (self.found.score[blamed, None] >= thresholds).sum(axis=0) - matched[blamed[self.result]].sum(axis=0)
        similarity = (1 + np.cos(self.truth.alpha[self.label] - self.found.alpha[self.result])) / 2
        total = np.maximum(hits + false, 1)
        return _average(hits / total), _average(similarity[good] @ matched[good] / total)

    def _match(self, preference: Floats, thresholds: Floats) -> Mask:
        """(pairs, thresholds): each label in turn takes the free result that it prefers most."""
        order = np.lexsort((self.result, -preference, self.label))
        turn = _rank_in_run(self.truth.frame[self.label[order]])
        free_label = np.ones((len(self.truth.frame), len(thresholds)), bool)
        free_result = self.found.score[:, None] >= thresholds
        matched = np.zeros((len(order), len(thresholds)), bool)
        # Frames do not interact, so one step takes the next pair of every frame.
        for pairs in np.split(order[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))):
            label, result = self.label[pairs], self.result[pairs]
            matched[pairs] = taken = free_label[label] & free_result[result]
            free_label[label] &= ~taken
            free_result[result] &= ~taken
        return matched


def _rank_in_run(sorted_keys: Indices) -> Indices:
    return np.arange(len(sorted_keys)) - np.searchsorted(sorted_keys, sorted_keys)


def _thresholds(scores: Floats, objects: int) -> Floats:
    """The scores whose recalls lie nearest to 0, 1/40, 2/40 and so on; each score serves once."""
    chosen, target = [], 0.0
    for rank, score in enumerate(sorted(scores.tolist(), reverse=True), start=1):
        if rank == len(scores) or (rank + 1) / objects - target >= target - rank / objects:
            chosen.append(score)
            target += 1 / (RECALL_POINTS - 1)
    return np.array(chosen[:RECALL_POINTS])


def _average(values: Floats) -> Precision:
    curve = np.maximum.accumulate(np.pad(values, (0, RECALL_POINTS - len(values)))[::-1])[::-1]
    return Precision(100 * float(curve[::4].mean()), 100 * float(curve[1:].mean()))
