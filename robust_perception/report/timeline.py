"""Each check against its tolerance over a whole run, in bounded memory."""

import math
from dataclasses import dataclass, field

from ..verdict import Verdict

MAX_BINS = 400
CEILING = 2.0
"""The chart's top, in tolerances."""


@dataclass
class Bin:
    """Neighbouring frames, with the worst of each check."""

    first: str
    flagged: bool = False
    loads: dict[str, float] = field(default_factory=dict)
    """Each value over its tolerance."""

    @property
    def trusted(self) -> bool:
        return not self.flagged

    def absorb(self, other: "Bin") -> "Bin":
        self.flagged |= other.flagged
        self.loads |= {name: max(load, self.loads.get(name, 0)) for name, load in other.loads.items()}
        return self


class Timeline:
    def __init__(self) -> None:
        self.bins: list[Bin] = []
        self.frames_per_bin, self.frames = 1, 0
        self.tolerances: dict[str, float] = {}
        self.worst: dict[str, float] = {}

    def add(self, name: str, verdict: Verdict) -> None:
        entry = Bin(name, not verdict.trusted)
        for key, check in verdict.checks.items():
            value = math.inf if math.isnan(check.value) else max(check.value, 0)
            self.tolerances[key], self.worst[key] = check.tolerance, max(value, self.worst.get(key, 0))
            entry.loads[key] = min(value / check.tolerance, CEILING) if check.tolerance > 0 else CEILING * (value > 0)
        if self.frames % self.frames_per_bin:
            self.bins[-1].absorb(entry)
        else:
            if len(self.bins) == MAX_BINS:
                self.bins = [a.absorb(b) for a, b in zip(self.bins[::2], self.bins[1::2], strict=True)]
                self.frames_per_bin *= 2
            self.bins.append(entry)
        self.frames += 1

    def heights(self, name: str, passed: bool) -> list[float]:
        """A check's bars as shares of the chart's height: those that passed, or the others."""
        loads = (entry.loads.get(name, 0) for entry in self.bins)
        return [load / CEILING * ((load <= 1) == passed) for load in loads]
