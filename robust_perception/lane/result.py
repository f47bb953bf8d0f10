"""What lane perception returns."""

from dataclasses import dataclass, field

from ..verdict import Verdict
from .strip import ROW, ROWS


def at_row(quantity: str, row: int) -> str:
    return f"{quantity}_px" if row == ROW else f"{quantity}_px_{row}"


POSITIONS = tuple(at_row(quantity, row) for quantity in ("left", "right", "center") for row in ROWS)
AFFORDANCES = (*POSITIONS, *(at_row("width", row) for row in ROWS), "heading_px")
"""The network's outputs, in order."""


@dataclass(frozen=True)
class Bounded:
    value: float
    lower: float
    upper: float

    @property
    def half_width(self) -> float:
        return (self.upper - self.lower) / 2

    def within(self, tolerance: float, of: float) -> bool:
        return of - tolerance <= self.lower and self.upper <= of + tolerance


@dataclass(frozen=True)
class LaneResult:
    verdict: Verdict
    epsilon: float
    latency_ms: float = 0.0
    affordances: dict[str, Bounded] = field(default_factory=dict)
    """By name. The bounds hold for every frame within `epsilon` grey levels of this one."""
    feature_bounds: dict[str, Bounded] = field(default_factory=dict)
    """The same in pixels, for every change of at most kappa to the features of the card's layer."""
    kappa: float = 0.0
    path: list[tuple[float, float]] = field(default_factory=list)
    """The lane's middle on the ground, near to far: metres ahead and to the left. Needs a `LaneCamera`."""

    @property
    def processed(self) -> bool:
        return self.verdict.error is None

    @property
    def center_px(self) -> Bounded:
        """The ego lane's centre at row 500 of a 1280x720 frame, in the given frame's own pixels."""
        return self.affordances["center_px"]

    def line(self, quantity: str) -> list[Bounded]:
        """`left`, `right`, `center` or `width`, at each of `ROWS`."""
        return [self.affordances[at_row(quantity, row)] for row in ROWS]
