"""The paper's experiment: the smallest FGSM step that moves each frame 80 px, before and after robust training."""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ...arrays import Image
from ...console import console
from ...errors import InputError
from ...images import read_image
from ...lane.perception import LanePerception
from ...scoring.lane_evaluation import LabelledFrame, usable_frames
from ...sources.tusimple import lane_entries
from ..checkpoint import FILE_NAME
from ..settings import read_settings
from . import attacks
from .export import export_lane, load_lane
from .network import LaneNetwork
from .settings import LaneSettings
from .train import train_lane

SUCCESS_PX = 80
STEPS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64)
"""In grey levels. A frame that withstands them all is recorded as None, and drawn at `_NEVER`."""
_NEVER = 96

Measured = dict[str, list[float | None]]


def run_experiment(
    source: Path, out: Path, seeds: int, steps: int, config: Path | None, certified: Path, device: str
) -> tuple[list[str], list[list[str]]]:
    """Writes `fgsm.json` and `fgsm.png`, and returns a table's headings and rows."""
    frames = usable_frames(lane_entries(source, "val"))[0]
    if not frames:
        raise InputError(f"{source}: no usable frame in test_label.json")
    results = {"certified": _measure(certified, frames)}
    for seed in range(1, seeds + 1):
        plain, robust = out / f"seed{seed}-before", out / f"seed{seed}-after"
        stages = (plain, None, "mse", steps, None), (robust, plain, "symbolic", steps // 2, 1e-3)
        for run, init, method, count, rate in stages:
            overrides = {"method": method, "steps": count, "seed": seed, "learning_rate": rate, "staged": False}
            settings = read_settings(LaneSettings, config, overrides | {"rendered_frames": 0})
            console.print(f"{run.name}:")
            train_lane(source, run, settings, init=init, device=device, resume=(run / FILE_NAME).exists())
            export_lane(*load_lane(run), run / "lane.onnx")
            results[run.name] = _measure(run / "lane.onnx", frames)
    record = {"format_version": 1, "frames": [frame.name for frame in frames], "models": results}
    (out / "fgsm.json").write_text(json.dumps(record), encoding="utf-8")
    _plot(results, seeds).savefig(out / "fgsm.png", dpi=110)
    headings = ["model", "mean error, px", "median step", "moved by a step of 8", "never moved"]
    return headings, [_row(name, measured) for name, measured in results.items()]


def smallest_step(perception: LanePerception, network: LaneNetwork, image: Image) -> int | None:
    clean, sign = perception(image).center_px.value, attacks.gradient_sign(network, image)
    for step in STEPS:
        for side in (1, -1):
            if abs(perception(attacks.stepped(image, side * step * sign)).center_px.value - clean) >= SUCCESS_PX:
                return step
    return None


def _measure(model: Path, frames: list[LabelledFrame]) -> Measured:
    perception, network = LanePerception(model, threads=1), load_lane(model)[0]
    measured: Measured = {"error_px": [], "step": []}
    for frame in frames:
        image = read_image(frame.path)
        measured["error_px"].append(abs(perception(image).center_px.value - frame.lane.center))
        measured["step"].append(smallest_step(perception, network, image))
    return measured


def _steps(measured: Measured) -> np.typing.NDArray[np.float64]:
    return np.array([step or _NEVER for step in measured["step"]], np.float64)


def _row(name: str, measured: Measured) -> list[str]:
    steps, error = _steps(measured), np.array(measured["error_px"], np.float64).mean()
    median = f"{np.median(steps):g}" if np.median(steps) <= STEPS[-1] else f"over {STEPS[-1]}"
    return [name, f"{error:.1f}", median, f"{(steps <= 8).mean():.0%}", f"{(steps == _NEVER).mean():.0%}"]


def _plot(results: dict[str, Measured], seeds: int) -> Figure:
    figure = Figure((11, 4.2), layout="constrained")
    bars, scatter = figure.subplots(1, 2, width_ratios=(3, 2))
    steps = {name: _steps(measured) for name, measured in results.items()}
    pairs = [(f"seed {n}", steps[f"seed{n}-before"], steps[f"seed{n}-after"]) for n in range(1, seeds + 1)]
    pairs.append(("pixel-certified,\nagainst seed 1", pairs[0][1], steps["certified"]))

    places = np.arange(len(pairs))
    for shift, label, sign, colour in (
        (-1, "larger", 1, "#2f6db3"),
        (0, "the same", 0, "#9aa5b4"),
        (1, "smaller", -1, "#c62f26"),
    ):
        counts = [int((np.sign(after - before) == sign).sum()) for _, before, after in pairs]
        bars.bar_label(bars.bar(places + 0.27 * shift, counts, 0.27, label=label, color=colour))
    bars.set(xticks=places, xticklabels=[name for name, _, _ in pairs], ylabel="frames")
    bars.set_title(f"After robust training, the FGSM step that moves a frame {SUCCESS_PX} px is")
    bars.margins(y=0.2)
    bars.legend(ncols=3, frameon=False, loc="upper left")

    jitter = np.exp(np.random.default_rng(0).normal(0, 0.03, (2, len(pairs[0][1]))))
    for (_, before, after), label, colour in (
        (pairs[0], "seed 1, symbolic loss", "#2f6db3"),
        (pairs[-1], "pixel-certified", "#1a7f4b"),
    ):
        scatter.scatter(before * jitter[0], after * jitter[1], 14, color=colour, alpha=0.7, label=label)
    ticks, names = [1, 2, 4, 8, 16, 32, 64, _NEVER], ["1", "2", "4", "8", "16", "32", "64", "  never"]
    scatter.plot([1, _NEVER], [1, _NEVER], "k--", linewidth=0.8)
    scatter.set(
        xscale="log", yscale="log", xlabel="step for the plain model of seed 1, in grey levels", ylabel="step after"
    )
    scatter.set(xticks=ticks, xticklabels=names, yticks=ticks, yticklabels=names)
    scatter.minorticks_off()
    scatter.legend(frameon=False, loc="lower right")
    return figure
