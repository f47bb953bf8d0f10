"""The thread that processes frames, so that messages keep arriving meanwhile."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Job = TypeVar("Job")


class Worker(Generic[Job]):
    """A short burst waits in the queue. Once that overflows, only the newest frame is kept."""

    def __init__(self, process: Callable[[Job], None], on_drop: Callable[[int], None], queue_size: int) -> None:
        self._process, self._on_drop, self._size = process, on_drop, queue_size
        self._waiting: deque[Job] = deque()
        self._wake, self._stopping, self._behind = threading.Condition(), False, False
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    def submit(self, job: Job) -> None:
        with self._wake:
            self._behind |= len(self._waiting) == self._size
            if self._behind:
                self._drop_all()
            self._waiting.append(job)
            self._wake.notify()

    def stop(self) -> None:
        """Finishes the frame in hand."""
        with self._wake:
            self._stopping = True
            self._drop_all()
            self._wake.notify()
        self._thread.join()

    def _drop_all(self) -> None:
        self._on_drop(len(self._waiting))
        self._waiting.clear()

    def _work(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or self._stopping)
                if self._stopping:
                    return
                job, self._behind = self._waiting.popleft(), False
            self._process(job)
