"""The rendered street as a lane source, through a camera like TuSimple's."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...frames import LaneFrame
from ...lane.ground import LaneCamera
from ...lane.strip import HEIGHT, HORIZON, WIDTH
from ..lane_faults import LANE_FAULTS
from ..tusimple_labels import Label
from .drive import PERIOD_NS, START_NS, expose
from .panels import Lens
from .street import Street

_LENS = Lens(WIDTH, HEIGHT, 1000.0, WIDTH / 2, HORIZON)
_LABEL_ROWS = np.arange(280.0, HEIGHT, 10)
CAMERA = LaneCamera(_LENS.focal, _LENS.focal, _LENS.cx, _LENS.cy, height=1.63, pitch=0.0, size=(WIDTH, HEIGHT))


class RenderedLaneDrive:
    """A lane `Source` at 10 Hz. `faults` maps a frame's index to a key of `LANE_FAULTS`."""

    def __init__(self, frames: int = 60, seed: int = 0, faults: Mapping[int, str] | None = None) -> None:
        self._frames, self._seed, self._faults = frames, seed, faults or {}
        self._street = Street(seed)

    def __len__(self) -> int:
        return self._frames

    def __iter__(self) -> Iterator[LaneFrame]:
        return (self.render(index)[0] for index in range(self._frames))

    def render(self, index: int) -> tuple[LaneFrame, Label]:
        """A frame and its label."""
        seconds, rng = index * PERIOD_NS / 1e9, np.random.default_rng([self._seed, index, 2])
        canvas = self._street.camera(_LENS, seconds, CAMERA.height)
        self._street.paint(canvas, seconds)
        image = expose(canvas, rng)
        if index in self._faults:
            image = LANE_FAULTS[self._faults[index]](image)
        columns = self._street.road.marking_columns(canvas, _LABEL_ROWS)
        name, lanes = f"{index:06d}", np.where((columns >= 0) & (columns < WIDTH), columns, np.nan)
        return LaneFrame(name, START_NS + index * PERIOD_NS, image, CAMERA), Label(name, _LABEL_ROWS, lanes)
