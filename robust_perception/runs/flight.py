"""The flight recorder: the seconds around each flag, as bags that `stereo` and `lane` replay."""

import queue
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..messages.types import Message
from ..sources.bag_writer import BagWriter

_MAX_HELD_BYTES = 2**29
_BAG_BYTES, _MESSAGE_BYTES = 2**16, 2**12
"""More than a bag's definitions and index take, and than any message does beside its pixels."""
_POLL_SECONDS = 0.2
_NEW_BAG, _END = "new bag", "end"


class _Moment(NamedTuple):
    time_ns: int
    seen: float
    """On the monotonic clock."""
    messages: dict[str, Message]
    size: int


class FlightRecorder:
    """Holds the last `seconds` in memory. Writing happens on a thread of its own, and never holds up a frame.

    Flags less than `seconds` apart share a bag, which ends at half of the budget, so that a lasting
    fault keeps its onset. To make room, this task's oldest bags are deleted.
    """

    def __init__(
        self, folder: Path, task: str, seconds: float, budget_mb: float, complain: Callable[[str], object]
    ) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"record_dir {folder}: {error.strerror}") from None
        self._folder, self._prefix, self._complain = folder, f"{task}_flag_", complain
        self._seconds, self._budget = seconds, int(budget_mb * 10**6)
        self._room = min(self._budget // 5, _MAX_HELD_BYTES)
        self._held: deque[_Moment] = deque()
        self._held_bytes = self._queued_bytes = self._taken_bytes = self._bag_bytes = 0
        self._until, self._begins = -1.0, False
        self._bag: BagWriter | None = None
        self._earlier: dict[Path, int] = {}
        self.bags = 0
        self._queue: queue.SimpleQueue[_Moment | str] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    def add(self, messages: dict[str, Message], flagged: bool) -> None:
        size = sum(len(getattr(message, "data", ())) + _MESSAGE_BYTES for message in messages.values())
        now = time.monotonic()
        while self._held and (self._held[0].seen < now - self._seconds or self._held_bytes > self._room):
            self._held_bytes -= self._held.popleft().size
        self._held.append(_Moment(time.time_ns(), now, messages, size))
        self._held_bytes += size
        if flagged:
            if now > self._until:
                self._queue.put(_NEW_BAG)
            self._until = now + self._seconds
        if now <= self._until:
            if self._queued_bytes - self._taken_bytes > _MAX_HELD_BYTES:
                self._complain("the disk is too slow for the flight recorder, which leaves frames out")
            else:
                self._queued_bytes += self._held_bytes
                for moment in self._held:
                    self._queue.put(moment)
            self._held.clear()
            self._held_bytes = 0

    def close(self) -> None:
        """Writes what is still waiting."""
        self._queue.put(_END)
        self._thread.join()

    def _work(self) -> None:
        while True:
            try:
                moment = self._queue.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() > self._until + 1 and self._queue.empty():
                    self._finish()
                continue
            if isinstance(moment, str):
                self._finish()
                if moment == _END:
                    return
                self._begins = True
                continue
            self._taken_bytes += moment.size
            try:
                self._write(moment)
            except Exception as error:  # a full disk must not end the node
                self._complain(f"the flight recorder could not write to {self._folder}: {error}")
                self._finish()

    def _write(self, moment: _Moment) -> None:
        if _BAG_BYTES + moment.size > self._budget:
            raise InputError(f"one frame takes {moment.size / 1e6:.1f} MB, which is over record_budget_mb")
        if self._begins:
            self._begin()
        elif self._bag is None or self._bag_bytes + moment.size > self._budget // 2:
            self._finish()
            return
        assert self._bag is not None
        self._bag_bytes += moment.size
        while self._earlier and self._bag_bytes + sum(self._earlier.values()) > self._budget:
            del self._earlier[oldest := next(iter(self._earlier))]
            shutil.rmtree(oldest, ignore_errors=True)
        self._bag.add(moment.time_ns, moment.messages)

    def _begin(self) -> None:
        self._begins = False
        ours = sorted(self._folder.glob(f"{self._prefix}{'[0-9]' * 8}T{'[0-9]' * 12}Z/"))
        self._earlier = {bag: sum(file.stat().st_size for file in bag.glob("*")) for bag in ours if bag.is_dir()}
        name = f"{self._prefix}{datetime.now(timezone.utc):%Y%m%dT%H%M%S%f}Z"
        self._bag, self._bag_bytes = BagWriter(self._folder / name), _BAG_BYTES
        self.bags += 1

    def _finish(self) -> None:
        bag, self._bag = self._bag, None
        if bag:
            with suppress(Exception):  # what was written stays readable, and the error that led here is reported
                bag.close()
