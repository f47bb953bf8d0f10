"""The outcomes as Markdown tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from ....arrays import Floats
from ....scoring.harm import HARMS
from ....scoring.kitti_ap import average_precision
from ....scoring.outcomes import Outcome, area_under_curve, counts
from ....sources.kitti_labels import KittiObject
from ....sources.stereo_faults import ORDINARY_FAULTS
from .ledger import Ledger
from .paper import COLUMNS, paper_figures
from .trials import ACCURACY_ROWS, CLEAN, EPSILONS, LATE, MONITOR_ATTACKS, RECORDING, STRICT_ROWS

Labels = Mapping[str, Sequence[KittiObject]]
RESAMPLES = 100
_MONITOR_HEADINGS = ["flagged", "AUC", "harmed", "silent failures", "lost", "moved", "false car"]


def accuracy_table(ledgers: Mapping[str, Ledger], labels: Labels) -> str:
    """Each model is named by its method first."""
    rows = []
    for row in ACCURACY_ROWS:
        for name, ledger in ledgers.items():
            value, low, high = _bootstrap(ledger[row], labels)
            rows.append([row, name, *(f"{v:.1f} ({a:.0f}-{b:.0f})" for v, a, b in zip(value, low, high, strict=True))])
        for method in dict.fromkeys(name.partition(",")[0] for name in ledgers):
            if figures := paper_figures(method, row):
                rows.append([row, f"*the paper's {method}*", *(f"*{figure}*" for figure in figures)])
    return table(["input", "model", *(f"{metric.upper()} {level}" for metric, level in COLUMNS)], rows)


def _bootstrap(outcomes: Sequence[Outcome], labels: Labels) -> tuple[Floats, Floats, Floats]:
    """Car AP in each column, and the middle 90% of its values over resampled frames."""
    truth = [labels[outcome.frame] for outcome in outcomes]

    def precision(frames: Iterable[int]) -> list[float]:
        chosen = list(frames)
        scores = average_precision([truth[i] for i in chosen], [outcomes[i].detections for i in chosen], ["car"])["car"]
        return [scores[level].metrics[metric].r40 if scores[level].objects else 0 for metric, level in COLUMNS]

    draws = np.random.default_rng(0).integers(len(outcomes), size=(RESAMPLES, len(outcomes))).tolist()
    low, high = np.quantile([precision(draw) for draw in draws], [0.05, 0.95], axis=0)
    return np.array(precision(range(len(outcomes)))), low, high


def monitors_table(ledgers: Mapping[str, Ledger]) -> str:
    rows = [
        [row, name, *_monitor_cells(ledger[CLEAN], ledger[row])]
        for row in (CLEAN, *STRICT_ROWS)
        for name, ledger in ledgers.items()
    ]
    return table(["input", "model", *_MONITOR_HEADINGS], rows)


def attacks_table(ledger: Ledger) -> str:
    """An attacker who may use epsilon may use less, so a frame's worst is over the smaller ones too."""
    rows, so_far = [], defaultdict[str, list[Outcome]](list)
    for epsilon in EPSILONS:
        tried = {name: ledger[f"{name}, epsilon {epsilon}"] for name in MONITOR_ATTACKS}
        for outcome in chain(*tried.values()):
            so_far[outcome.frame].append(outcome)
        tried["**each frame's worst, up to this epsilon**"] = [
            max(so_far[one.frame], key=lambda outcome: (outcome.silent_failure, bool(outcome.harms), -outcome.alarm))
            for one in min(tried.values(), key=len)
        ]
        rows += [[str(epsilon), name, *_monitor_cells(ledger[CLEAN], outcomes)] for name, outcomes in tried.items()]
    return table(["epsilon", "attack", *_MONITOR_HEADINGS], rows)


def faults_table(ledger: Ledger) -> str:
    rows = [[name, *_monitor_cells(ledger[CLEAN], ledger[name])] for name in ORDINARY_FAULTS]
    rows += [[name, *_monitor_cells(ledger[RECORDING], ledger[name])] for name in (RECORDING, LATE) if ledger[LATE]]
    return table(["fault", *_MONITOR_HEADINGS], rows)


def _monitor_cells(clean: Sequence[Outcome], changed: Sequence[Outcome]) -> list[str]:
    frames, *numbers = counts(changed).values()
    flagged, harmed, silent = (f"{100 * number / frames:.1f}%" for number in numbers)
    kinds = [str(sum(o.silent_failure and harm in o.harms for o in changed)) for harm in HARMS]
    return [flagged, f"{area_under_curve(clean, changed):.2f}", harmed, f"{silent} ({numbers[-1]} of {frames})", *kinds]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (headings, ["---"] * len(headings), *rows))
