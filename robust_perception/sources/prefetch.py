"""Reading the next frame while this one is processed."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def prefetched(items: Iterable[T]) -> Iterator[T]:
    """The same items and errors, in order. One thread does all the reading, as SQLite demands."""

    def read() -> Generator[T, None, None]:
        yield from items

    reader = read()
    with ThreadPoolExecutor(1) as thread:
        try:
            coming = thread.submit(next, reader, None)
            while (item := coming.result()) is not None:
                coming = thread.submit(next, reader, None)
                yield item
        finally:
            thread.submit(reader.close)
