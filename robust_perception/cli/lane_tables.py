"""Printing a lane evaluation."""

from collections import Counter
from typing import Any

from ..scoring.lane_evaluation import Accuracy, LaneEvaluation
from .tables import flags_as_json, print_flags, print_table, share


def lane_as_json(found: LaneEvaluation, epsilon: float, skipped: Counter[str]) -> dict[str, Any]:
    labelled = bool(found.by_epsilon)
    return flags_as_json(found.rates) | {
        "unusable_labels": skipped,
        "epsilon": epsilon,
        "model": found.by_epsilon[epsilon].summary() if labelled else None,
        "constant": found.constant.summary() if labelled else None,
        "by_epsilon": {f"{key:g}": accuracy.summary() for key, accuracy in found.by_epsilon.items()},
        "lemma_5": {
            "training_frames": found.training_frames,
            "with_zero_symbolic_loss": len(found.proven_features),
            "new_frames": found.new_frames,
            "within_kappa_of_one": found.covered_frames,
        },
    }


def print_lane(found: LaneEvaluation, epsilon: float, skipped: Counter[str]) -> None:
    def row(name: str, accuracy: Accuracy) -> list[str]:
        *pixels, certified = accuracy.summary().values()
        return [name, *(f"{value:.2f}" for value in pixels), f"{certified:.1%}"]

    for reason, count in skipped.items():
        print(f"{count} labels are left out: {reason}")
    if found.by_epsilon:
        rows = [row(f"epsilon {key:g}" + " *" * (key == epsilon), value) for key, value in found.by_epsilon.items()]
        headings = ["centre, px", "mean error", "median error", "median half-width", "certified"]
        print_table(headings, [*rows, row("a constant", found.constant)])
    if found.training_frames:
        rows = [
            ["training frames with zero symbolic loss", share(len(found.proven_features), found.training_frames)],
            ["new frames within kappa of one of them", share(found.covered_frames, found.new_frames)],
        ]
        print_table(["Lemma 5, for the centre", ""], rows)
    print_flags(found.rates)
