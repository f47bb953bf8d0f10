"""The stereo model's card."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from ..models.card import Card
from ..records import Record
from .result import CLASSES
from .rig import StereoRig

Projection = Annotated[tuple[float, ...], Field(min_length=12, max_length=12)]


class KnownRig(Record):
    p_left: Projection
    p_right: Projection
    disparity_offset: float
    """Pixels to add to a matched disparity to get the true one."""

    @classmethod
    def of(cls, rig: StereoRig, disparity_offset: float) -> "KnownRig":
        left, right = (tuple(matrix.ravel().tolist()) for matrix in (rig.p_left, rig.p_right))
        return cls(p_left=left, p_right=right, disparity_offset=disparity_offset)

    def matches(self, rig: StereoRig) -> bool:
        """Compares the intrinsics and the baseline, which do not depend on the matrices' origin."""
        known = (
            self.p_left[0],
            self.p_left[2],
            self.p_left[6],
            self.p_right[2],
            self.p_left[3] - self.p_right[3],
        )
        given = (rig.fx, rig.cx, rig.cy, rig.p_right[0, 2], rig.fx * rig.baseline)
        return bool(np.abs(np.subtract(known, given)).max() < 0.05)


class StereoCard(Card):
    TASK: ClassVar[str] = "stereo"

    task: str = TASK
    classes: tuple[str, ...] = CLASSES
    score_threshold: float = 0.4
    rigs: tuple[KnownRig, ...] = ()

    def disparity_offset(self, rig: StereoRig) -> float:
        """Zero for a rig that is not listed."""
        return next((known.disparity_offset for known in self.rigs if known.matches(rig)), 0.0)

    def with_offset(self, rig: StereoRig, disparity_offset: float) -> "StereoCard":
        others = [known for known in self.rigs if not known.matches(rig)]
        return self.model_copy(update={"rigs": (*others, KnownRig.of(rig, disparity_offset))})
