"""What every source offers."""

from collections.abc import Iterator
from typing import Protocol, TypeVar

from ..frames import BadFrame

F_co = TypeVar("F_co", covariant=True)


class Source(Protocol[F_co]):
    """Frames in order, decoded one at a time. It can be iterated more than once.

    A frame that cannot be read comes as a `BadFrame`. Damage that belongs to no frame, such as a bag
    that is cut short, raises `InputError` after the frames before it have been yielded.
    """

    def __iter__(self) -> Iterator[F_co | BadFrame]: ...

    def __len__(self) -> int:
        """The number of frames, or the best guess at it."""
