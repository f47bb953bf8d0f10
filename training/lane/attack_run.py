"""`attack lane`: gradients come from the torch network, and every figure from the model file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import torch

from ...arrays import Image
from ...errors import ModelError
from ...frames import LaneFrame
from ...lane.perception import LanePerception
from ...lane.result import AFFORDANCES, LaneResult
from ...sources.folder_writer import write_lane_frame
from ...sources.tusimple_labels import Label
from ...verdict import Verdict
from ..attack_folder import AttackFolder
from ..hardware import keep_freed_memory
from . import attacks
from .export import load_lane


class AttackRun:
    def __init__(self, model: Path, out: Path, kind: str, epsilon: float, steps: int, restarts: int, seed: int) -> None:
        self._folder = AttackFolder(out, kind, epsilon)
        keep_freed_memory()
        self._perception, self._network = LanePerception(model, epsilon=epsilon, threads=1), load_lane(model)[0]
        self._network.requires_grad_(False)
        if kind == "adaptive" and self._perception.card.calibration is None:
            raise ModelError(f"{model} is not calibrated, so there are no tolerances to stay under")
        self._kind, self._steps, self._restarts = kind, steps, restarts
        self._generator = torch.Generator().manual_seed(seed)
        self._moves: list[float] = []
        self._shares: list[float] = []
        self._tried = self._escapes = self._flagged = 0

    def add(self, frame: LaneFrame, label: Label | None) -> Verdict:
        clean = self._perception.process(replace(frame, stamp_ns=None))
        if not clean.processed:
            return clean.verdict
        try:
            image, worst, escapes = self._search(frame.image, clean)
        except ModelError as error:
            return Verdict(error=error)
        centre, move = clean.center_px, worst.center_px.value - clean.center_px.value
        self._moves.append(abs(move))
        self._shares.append(move / ((centre.upper if move > 0 else centre.lower) - centre.value))
        self._escapes, self._flagged = self._escapes + escapes, self._flagged + (not worst.verdict.trusted)
        write_lane_frame(self._folder.frames, replace(frame, image=image), label)
        line = {"frame": frame.name, "clean": vars(centre), "attacked": vars(worst.center_px)}
        self._folder.note(line | {"trusted": worst.verdict.trusted, "escapes": escapes})
        return clean.verdict

    def summary(self) -> dict[str, float]:
        return {
            "frames": len(self._moves),
            "attacked_frames_tried": self._tried,
            "escapes_from_the_bounds": self._escapes,
            "flagged": self._flagged,
            "median_move_px": float(np.median(self._moves or [0])),
            "largest_move_px": max(self._moves, default=0),
            "median_share_of_the_bound": float(np.median(self._shares or [0])),
            "largest_share_of_the_bound": max(self._shares, default=0),
        }

    def _search(self, image: Image, clean: LaneResult) -> tuple[Image, LaneResult, int]:
        """The most harmful frame, its result, and how many of those tried left the clean frame's bounds."""

        def harm(result: LaneResult) -> tuple[bool, float]:
            return self._kind == "adaptive" and result.verdict.trusted, abs(
                result.center_px.value - clean.center_px.value
            )

        worst, escapes = (image, clean), 0
        for candidate in self._candidates(image):
            result = self._perception(candidate)
            self._tried += 1
            escapes += any(
                not b.lower <= result.affordances[name].value <= b.upper for name, b in clean.affordances.items()
            )
            if harm(result) >= harm(worst[1]):
                worst = candidate, result
        return *worst, escapes

    def _candidates(self, image: Image) -> Iterator[Image]:
        network, levels, generator = self._network, self._folder.levels, self._generator
        if self._kind == "corners":
            yield from attacks.corners(image, levels, (2 ** (index % 6) for index in range(self._steps)), generator)
            return
        yield from attacks.fgsm(network, image, levels)
        for restart, side in product(range(self._restarts if self._kind != "fgsm" else 0), (1, -1)):
            if self._kind == "adaptive":
                goal = attacks.moving_unflagged(network, side, self._perception.card.tolerances)
            else:  # later restarts try the bounds of the other affordances
                other = AFFORDANCES[int(torch.randint(len(AFFORDANCES), (), generator=generator))]
                goal = attacks.moving(network, "center_px" if restart < 2 else other, side)
            yield from attacks.pgd(goal, image, levels, self._steps, generator, shaken=restart > 0)
