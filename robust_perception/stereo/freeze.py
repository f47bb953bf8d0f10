"""Noticing a camera that repeats itself. A live sensor never gives the same pixels twice."""

import zlib

from ..arrays import Image
from ..verdict import Check

MAX_STILL_SECONDS = 0.5


class FreezeWatch:
    def __init__(self) -> None:
        self._digests = [-1, -1]
        self._changed_ns = 0

    def __call__(self, pair: Image, stamp_ns: int) -> dict[str, Check]:
        """One frozen view gives wrong depths at once. A frozen pair is merely late, at first."""
        digests = [zlib.crc32(image[::4].tobytes()) for image in pair]
        repeats = sum(now == before for now, before in zip(digests, self._digests, strict=True))
        if repeats < 2 or stamp_ns < self._changed_ns:
            self._changed_ns = stamp_ns
        self._digests = digests
        return {
            "frozen_view": Check(float(repeats == 1), 0.0),
            "frozen_pair": Check((stamp_ns - self._changed_ns) / 1e9, MAX_STILL_SECONDS),
        }

    def forget(self) -> None:
        self._digests = [-1, -1]
