"""What every source of stereo pairs offers."""

from collections.abc import Iterator
from typing import Protocol

from ..frames import BadFrame, StereoFrame


class StereoSource(Protocol):
    """Frames in order, decoded one at a time. It can be iterated more than once.

    A frame that cannot be read comes as a `BadFrame`. Damage that belongs to no frame, such as a bag
    that is cut short, raises `InputError` after everything readable has been yielded.
    """

    def __iter__(self) -> Iterator[StereoFrame | BadFrame]: ...

    def __len__(self) -> int:
        """The number of frames, or the best guess at it."""
