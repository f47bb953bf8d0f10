"""Noticing a camera that repeats itself. A live sensor never gives the same pixels twice."""

import zlib
from collections.abc import Iterable

from .arrays import Image
from .verdict import Check

MAX_STILL_SECONDS = 0.5


class FreezeWatch:
    def __init__(self) -> None:
        self._digests: list[int] = []
        self._changed_ns = 0

    def __call__(self, views: Iterable[Image], stamp_ns: int) -> dict[str, Check]:
        """One frozen view of a pair gives wrong depths at once. A wholly frozen stream is merely late, at first."""
        digests = [zlib.crc32(view[:: max(1, len(view) // 32)].tobytes()) for view in views]
        repeats = sum(now == before for now, before in zip(digests, self._digests, strict=False))
        if repeats < len(digests) or stamp_ns < self._changed_ns:
            self._changed_ns = stamp_ns
        self._digests = digests
        checks = {"frozen_view": Check(float(repeats == 1), 0.0)} if len(digests) == 2 else {}
        return checks | {"frozen_stream": Check((stamp_ns - self._changed_ns) / 1e9, MAX_STILL_SECONDS)}

    def forget(self) -> None:
        self._digests = []
