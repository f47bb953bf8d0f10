"""The experiment's table, bar chart and scatter plot."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...arrays import Floats
from ...lane.checks import TOLERANCE_PX

SUCCESS_PX = 80
STEPS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64)
"""In grey levels. A frame that withstands them all is recorded as None, and drawn at `_NEVER`."""
_NEVER = 96
_BLUE, _GREEN, _GREY, _RED = "#2f6db3", "#1a7f4b", "#9aa5b4", "#c62f26"

Measured = dict[str, list[float | None]]
"""`error_px` and `step`, for each frame."""


def compared(name: str, results: dict[str, Measured]) -> tuple[Floats, Floats]:
    """The steps of a model's plain ancestor and its own, on the frames that both get right, as in the paper."""
    models = results["seed1-before" if name == "certified" else f"{name.partition('-')[0]}-before"], results[name]
    right = (np.array([model["error_px"] for model in models], np.float64) <= TOLERANCE_PX).all(axis=0)
    before, after = (np.array([step or _NEVER for step in model["step"]], np.float64)[right] for model in models)
    return before, after


def table_row(name: str, results: dict[str, Measured]) -> list[str]:
    (before, after), error = compared(name, results), np.array(results[name]["error_px"], np.float64).mean()
    median = "-" if not len(after) else f"over {STEPS[-1]}" if np.median(after) > STEPS[-1] else f"{np.median(after):g}"
    changes = ["", ""] if name.endswith("before") else [str((after > before).sum()), str((after < before).sum())]
    return [name, f"{error:.1f}", str(len(after)), median, *changes]


def draw_experiment(results: dict[str, Measured], seeds: int, path: Path) -> None:
    figure = Figure((11, 4.2), layout="constrained")
    bars, scatter = figure.subplots(1, 2, width_ratios=(3, 2))
    groups = {f"seed {seed}": compared(f"seed{seed}-after", results) for seed in range(1, seeds + 1)}
    groups["pixel-certified,\nagainst seed 1"] = compared("certified", results)

    places = np.arange(len(groups))
    for sign, label, colour in ((1, "larger", _BLUE), (0, "the same", _GREY), (-1, "smaller", _RED)):
        counts = [int((np.sign(after - before) == sign).sum()) for before, after in groups.values()]
        bars.bar_label(bars.bar(places - 0.27 * sign, counts, 0.27, label=label, color=colour))
    bars.set(xticks=places, xticklabels=list(groups), ylabel="frames")
    bars.set_title(f"After robust training, the FGSM step that moves a frame {SUCCESS_PX} px is")
    bars.margins(y=0.2)
    bars.legend(ncols=3, frameon=False, loc="upper left")

    for name, label, colour in (("seed1-after", "symbolic loss", _BLUE), ("certified", "pixel-certified", _GREEN)):
        steps = np.array(compared(name, results))
        before, after = steps * np.exp(np.random.default_rng(0).normal(0, 0.03, steps.shape))
        scatter.scatter(before, after, 14, color=colour, alpha=0.7, label=label)
    ticks, names = [1, 2, 4, 8, 16, 32, _NEVER], ["1", "2", "4", "8", "16", "32", f"over {STEPS[-1]}"]
    scatter.plot([1, _NEVER], [1, _NEVER], "k--", linewidth=0.8)
    scatter.set(xscale="log", yscale="log", xlabel="step for seed 1 before, in grey levels", ylabel="step after")
    scatter.set(xticks=ticks, xticklabels=names, yticks=ticks, yticklabels=names)
    scatter.minorticks_off()
    scatter.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)
