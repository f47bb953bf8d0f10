"""What a node says about itself on /diagnostics."""

import threading
import time
from collections import deque
from statistics import median
from typing import NamedTuple

from ..messages.verdicts import ERROR, OK, WARN
from ..verdict import Verdict

SILENCE_SECONDS = 1.5
"""With a report each second, silence is named within three."""
_RECENT_SECONDS = 5.0


class _Done(NamedTuple):
    when: float
    seconds: float
    flagged: bool


class Health:
    """Two threads add verdicts, and one of them reads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.frames = self.flagged = self.dropped = 0
        self._recent: deque[_Done] = deque(maxlen=2000)
        self.restart()

    def restart(self) -> None:
        self._latest: Verdict | None = None
        self._since, self._streak, self._worst_streak = time.monotonic(), 0, (0, "")

    def add(self, verdict: Verdict, arrived: float) -> None:
        with self._lock:
            now = self._since = time.monotonic()
            self._recent.append(_Done(now, now - arrived, not verdict.trusted))
            self.frames, self.flagged, self._latest = self.frames + 1, self.flagged + (not verdict.trusted), verdict
            self._streak = 0 if verdict.trusted else self._streak + 1
            self._worst_streak = max(self._worst_streak, (self._streak, verdict.message))

    def drop(self, count: int) -> None:
        self.dropped += count

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._since > SILENCE_SECONDS

    def status(self, error_after: int) -> tuple[int, str]:
        """A run of flagged frames counts even if it has ended since the last call."""
        with self._lock:
            if (latest := self._latest) is None:
                return WARN, "waiting for the first frame"
            (streak, message), self._worst_streak = self._worst_streak, (self._streak, latest.message)
        if streak >= error_after:
            return ERROR, f"{streak} frames in a row were flagged: {message}"
        return OK if latest.trusted else WARN, latest.message

    def values(self) -> dict[str, object]:
        """Counts since the start, and rates over the last five seconds. Latency runs from arrival to verdict."""
        now = time.monotonic()
        recent = [done for done in list(self._recent) if done.when > now - _RECENT_SECONDS]
        span = max(recent[-1].when, now - SILENCE_SECONDS) - recent[0].when if recent else 0
        return {
            "frames": self.frames,
            "flagged": self.flagged,
            "dropped": self.dropped,
            "rate_hz": round((len(recent) - 1) / span, 1) if span else 0.0,
            "latency_ms": round(1000 * median(done.seconds for done in recent), 1) if recent else "",
            "flagged_share": round(sum(done.flagged for done in recent) / len(recent), 3) if recent else "",
        }
