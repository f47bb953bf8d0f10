"""`attack lane`: gradients come from the torch network, and every figure from the model file."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ...arrays import Image
from ...console import warn
from ...errors import InputError
from ...frames import LaneFrame
from ...lane.perception import LanePerception
from ...sources.folder_writer import write_lane_frame
from ...sources.tusimple_labels import Label
from ...verdict import Verdict
from ..hardware import keep_freed_memory
from . import attacks
from .export import load_lane

FORMAT_VERSION = 1


class AttackRun:
    """Writes `frames/`, the attacked frames, and `attack.jsonl`, a line for each."""

    def __init__(self, model: Path, out: Path, kind: str, epsilon: float, steps: int, restarts: int, seed: int) -> None:
        if (out / "frames").exists() or (out / "attack.jsonl").exists():
            raise InputError(f"{out} already holds an attack; choose another folder")
        keep_freed_memory()
        self._perception, self._network = LanePerception(model, epsilon=epsilon, threads=1), load_lane(model)[0]
        self._network.requires_grad_(False)
        self._out, self._kind, self._levels, self._steps, self._restarts = (
            out,
            kind,
            math.floor(epsilon),
            steps,
            restarts,
        )
        if self._levels != epsilon:
            warn(f"8-bit frames change by whole grey levels, so the attack uses {self._levels} of the {epsilon:g}")
        self._generator = torch.Generator().manual_seed(seed)
        self._moves: list[float] = []
        self._shares: list[float] = []
        self._tried = self._escapes = self._flagged = 0

    def add(self, frame: LaneFrame, label: Label | None) -> Verdict:
        clean = self._perception.process(replace(frame, stamp_ns=None))
        if not clean.processed:
            return clean.verdict
        worst, image, escapes = clean, frame.image, 0
        for candidate in self._candidates(frame.image):
            result = self._perception(candidate)
            self._tried += 1
            escapes += any(
                not bounds.lower <= result.affordances[name].value <= bounds.upper
                for name, bounds in clean.affordances.items()
            )
            if abs(result.center_px.value - clean.center_px.value) >= abs(
                worst.center_px.value - clean.center_px.value
            ):
                worst, image = result, candidate

        centre, move = clean.center_px, worst.center_px.value - clean.center_px.value
        self._moves.append(abs(move))
        self._shares.append(move / ((centre.upper if move > 0 else centre.lower) - centre.value))
        self._escapes, self._flagged = self._escapes + escapes, self._flagged + (not worst.verdict.trusted)
        write_lane_frame(self._out / "frames", replace(frame, image=image), label)
        line = {"format_version": FORMAT_VERSION, "frame": frame.name, "attack": self._kind, "epsilon": clean.epsilon}
        line |= {
            "clean": vars(centre),
            "attacked": vars(worst.center_px),
            "trusted": worst.verdict.trusted,
            "escapes": escapes,
        }
        with (self._out / "attack.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps(line), file=file)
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

    def _candidates(self, image: Image) -> Iterator[Image]:
        if self._kind == "corners":
            return attacks.corners(image, self._levels, self._steps, self._generator)
        if self._kind == "fgsm":
            return attacks.fgsm(self._network, image, self._levels)
        return attacks.pgd(self._network, image, self._levels, self._steps, self._restarts, self._generator)
