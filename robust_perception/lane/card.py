"""The lane model's card."""

import zlib
from typing import ClassVar

from pydantic import NonNegativeFloat

from ..models.card import Card


class LaneCard(Card):
    TASK: ClassVar[str] = "lane"

    task: str = TASK
    feature_layer: int
    """Feature bounds start after this many convolutions."""
    kappa: NonNegativeFloat
    training_tolerance_px: NonNegativeFloat
    training_frames: tuple[int, ...] = ()
    """`frame_digest` of each."""


def frame_digest(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))
