"""Noticing a camera that repeats itself. A live sensor never gives the same pixels twice."""

import zlib
from collections.abc import Iterable

from .arrays import Image
from .verdict import Check

MAX_STILL_SECONDS = 0.5
_USUAL_PERIOD_NS = 100_000_000


class FreezeWatch:
    def __init__(self) -> None:
        self._digests: list[int] = []
        self._stamp_ns = self._still_ns = 0

    def __call__(self, views: Iterable[Image], stamp_ns: int) -> dict[str, Check]:
        """One frozen view of a pair gives wrong depths at once. A wholly frozen stream is merely late, at first."""
        digests = [zlib.crc32(view[:: max(1, len(view) // 32)].tobytes()) for view in views]
        repeats = sum(now == before for now, before in zip(digests, self._digests, strict=False))
        # A driver that sends its last message again repeats the stamp too.
        elapsed_ns = stamp_ns - self._stamp_ns if stamp_ns > self._stamp_ns else _USUAL_PERIOD_NS
        self._still_ns = self._still_ns + elapsed_ns if repeats == len(digests) else 0
        self._digests, self._stamp_ns = digests, stamp_ns
        checks = {"frozen_view": Check(float(repeats == 1), 0.0)} if len(digests) == 2 else {}
        return checks | {"frozen_stream": Check(self._still_ns / 1e9, MAX_STILL_SECONDS)}

    def forget(self) -> None:
        self._digests = []
