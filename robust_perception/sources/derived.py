"""Sources made from single frames: rectified ones, and pairs that lie side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from ..errors import ImageError, InputError
from ..frames import BadFrame, LaneFrame, StereoFrame
from ..rectify import Rectifier
from ..stereo.rig import StereoRig
from .base import Source

F = TypeVar("F")


class Derived(Generic[F]):
    """A `Source`."""

    def __init__(self, source: Source[LaneFrame], change: Callable[[LaneFrame], F]) -> None:
        self._source, self._change = source, change

    def __len__(self) -> int:
        return len(self._source)

    def __iter__(self) -> Iterator[F | BadFrame]:
        for frame in self._source:
            try:
                yield frame if isinstance(frame, BadFrame) else self._change(frame)
            except InputError as error:
                yield BadFrame(frame.name, frame.stamp_ns, error)


def rectified(source: Source[LaneFrame], rectifier: Rectifier) -> Derived[LaneFrame]:
    return Derived(source, lambda frame: replace(frame, image=rectifier(frame.image)))


def side_by_side(source: Source[LaneFrame], rig: StereoRig, rectifiers: Sequence[Rectifier]) -> Derived[StereoFrame]:
    """The left view on the left, as USB stereo cameras give them."""

    def split(frame: LaneFrame) -> StereoFrame:
        half = frame.image.shape[1] // 2
        views = [frame.image[:, :half], frame.image[:, half:]]
        try:
            left, right = [rectify(view) for rectify, view in zip(rectifiers, views, strict=False)] or views
            return StereoFrame(frame.name, frame.stamp_ns, left, right, rig)
        except ImageError as error:
            raise ImageError(f"taken as two views side by side, {error}") from None

    return Derived(source, split)
