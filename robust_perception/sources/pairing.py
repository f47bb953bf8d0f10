"""Pairing left and right messages by their stamps, for bags and for live topics."""

from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_GAP_MS = 5.0
"""At 20 m/s, 5 ms already shifts a car at the edge of the image by a few pixels."""
_ARRIVAL_GAP_MS = 15.0
_WAITING = 12
_RESTART_NS = 10**9


class Rewinds:
    """Notices stamps that start again, as when a bag loops or a camera restarts. Swapped neighbours do not."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=3)

    def __call__(self, stamp_ns: int) -> bool:
        slack_ns = 0 if len(self._recent) == self._recent.maxlen else _RESTART_NS
        if rewound := stamp_ns < min(self._recent, default=stamp_ns) - slack_ns:
            self._recent.clear()
        self._recent.append(stamp_ns)
        return rewound


class Pairer(Generic[T]):
    def __init__(self, max_gap_ms: float = MAX_GAP_MS) -> None:
        self.max_gap_ms = max_gap_ms
        self.received, self.pairs, self._zeros = [0, 0], 0, [0, 0]
        self._waiting: list[deque[tuple[int, T]]] = [deque(maxlen=_WAITING), deque(maxlen=_WAITING)]
        self._rewinds = Rewinds(), Rewinds()
        self._smallest_gap_ms = float("inf")

    def add(self, side: int, stamp_ns: int, item: T, arrived_ns: int = 0) -> tuple[T, T] | None:
        """Take a left (0) or right (1) message. Returns the pair that it completes, left first.

        Where a driver leaves every stamp at 0, the times of arrival stand in. Otherwise one lost image
        would pair each view with the other's last moment for good.
        """
        self.received[side] += 1
        allowed_ms, self._zeros[side] = self.max_gap_ms, 0 if stamp_ns else self._zeros[side] + 1
        if self._zeros[side] > 1:
            stamp_ns, allowed_ms = arrived_ns, max(allowed_ms, _ARRIVAL_GAP_MS)
        if self._rewinds[side](stamp_ns):
            self._waiting[side].clear()
        others = self._waiting[1 - side]
        if others:
            index = min(range(len(others)), key=lambda i: abs(others[i][0] - stamp_ns))
            gap_ms = abs(others[index][0] - stamp_ns) / 1e6
            if gap_ms <= allowed_ms:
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
