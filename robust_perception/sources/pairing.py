"""Pairing left and right messages by their stamps, for bags and for live topics."""

from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_GAP_MS = 5.0
"""At 20 m/s, 5 ms already shifts a car at the edge of the image by a few pixels."""
_WAITING = 12
_RESTART_NS = 10**9


class Pairer(Generic[T]):
    def __init__(self, max_gap_ms: float = MAX_GAP_MS) -> None:
        self.max_gap_ms = max_gap_ms
        self.received, self.pairs, self.restarts = [0, 0], 0, 0
        self._waiting: tuple[deque[tuple[int, T]], ...] = deque(maxlen=_WAITING), deque(maxlen=_WAITING)
        self._latest: list[int | None] = [None, None]
        self._smallest_gap_ms = float("inf")

    def add(self, side: int, stamp_ns: int, item: T) -> tuple[T, T] | None:
        """Take a left (0) or right (1) message. Returns the pair that it completes, left first."""
        self.received[side] += 1
        latest, self._latest[side] = self._latest[side], stamp_ns
        if latest is not None and stamp_ns < latest - _RESTART_NS:
            self.restarts += side == 0
            self._waiting[side].clear()
        others = self._waiting[1 - side]
        if others:
            index = min(range(len(others)), key=lambda i: abs(others[i][0] - stamp_ns))
            gap_ms = abs(others[index][0] - stamp_ns) / 1e6
            if gap_ms <= self.max_gap_ms:
                other = others[index][1]
                del others[index]
                self.pairs += 1
                return (other, item) if side else (item, other)
            self._smallest_gap_ms = min(self._smallest_gap_ms, gap_ms)
        self._waiting[side].append((stamp_ns, item))
        return None

    @property
    def unpaired(self) -> int:
        return sum(self.received) - 2 * self.pairs

    def describe(self, setting: str) -> str:
        """The counts, and what to change. `setting` names the gap's option."""
        counts = f"{self.received[0]} left and {self.received[1]} right images made {self.pairs} pairs"
        if self._smallest_gap_ms == float("inf"):
            return counts
        return (
            f"{counts}; the closest unpaired stamps are {self._smallest_gap_ms:g} ms apart, "
            f"and {setting} allows {self.max_gap_ms:g}"
        )
