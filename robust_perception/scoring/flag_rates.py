"""How often frames are flagged."""

from collections import Counter, defaultdict

from ..verdict import Verdict


class FlagRates:
    def __init__(self) -> None:
        self.frames = self.flagged = 0
        self.reasons: Counter[str] = Counter()
        self.changed: dict[str, list[bool]] = defaultdict(list)
        """For each change or fault, whether each frame with it was flagged."""

    def add(self, verdict: Verdict) -> None:
        self.frames, self.flagged = self.frames + 1, self.flagged + (not verdict.trusted)
        self.reasons.update(verdict.reasons)
