"""The lane network, from the 8-bit frame to affordances and their bounds."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from ...lane.result import AFFORDANCES
from ...lane.strip import BANDS, CELL_PX, CELLS, HORIZON, ROW, ROWS, TAPS, WIDTH, spread
from ..bounds import FLOAT32_ROUNDOFF, Interval, SoftArgmax, propagate

COLOURS = ((1, -2), (2, 1), (1, 1))
"""Four times the weights of B, G and R in grey and in yellowness. Each column's magnitudes sum to 4."""
LEVELS_PER_UNIT = 32
FEATURE_LAYER = 4
LANE_CELLS = 72
"""The usual width of a lane."""
PLACES = CELLS - 6 - LANE_CELLS


class Outputs(NamedTuple):
    bounds: Tensor
    """(5, affordances): the value; lower and upper under epsilon; lower and upper under kappa."""
    unfamiliar: Tensor
    doubt: Tensor
    features: Tensor


def take_strip(frame: Tensor, rows: Tensor, cells: Tensor) -> Tensor:
    """An (H, W, 3) frame to a (1, 2, BANDS, CELLS) strip. On 8-bit values, all but the last product is exact."""
    bands = frame.index_select(0, rows.flatten()).float().reshape(BANDS, TAPS, -1).sum(1)
    taps = bands.reshape(-1, 3).index_select(0, cells.flatten()).reshape(BANDS * CELLS, 3 * TAPS)
    sums = bands.new_tensor(COLOURS * TAPS).T @ taps.T
    return sums.reshape(1, 2, BANDS, CELLS) * (1 / (4 * TAPS * TAPS * LEVELS_PER_UNIT))


class _ZeroMeanRows(nn.Module):
    """Makes a convolution blind to the brightness of each row."""

    def forward(self, weight: Tensor) -> Tensor:
        return weight - weight.mean(-1, keepdim=True)


class LaneNetwork(nn.Module):
    """Convolutions gather evidence along upright lines and pair lines a lane apart; a soft argmax places each.

    A second, small network, which has no bounds, judges whether the strip shows a lane at all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *(nn.Conv2d(2, 16, (4, 7), stride=(2, 1), padding=(1, 0)), nn.ReLU()),
            *(nn.Conv2d(16, 16, (2, 5), stride=(2, 1), padding=(0, 2)), nn.ReLU()),
            *(nn.Conv2d(16, 32, (3, 3), stride=(3, 1), padding=(0, 1)), nn.ReLU()),
            *(nn.Conv2d(32, 32, (4, 9), padding=(0, 4)), nn.ReLU()),
        )
        self.scorer = nn.Sequential(
            *(nn.Conv2d(32, 48, (1, 2), dilation=(1, LANE_CELLS)), nn.ReLU()),
            nn.Conv2d(48, 2 * len(ROWS), (1, 17), padding=(0, 8)),
        )
        self.locator = SoftArgmax(2 * len(ROWS), PLACES)
        self.readout = _readout()
        self.judge = nn.Sequential(
            *(nn.Conv2d(2, 16, (3, 5), stride=2, padding=(1, 0)), nn.ReLU()),
            *(nn.Conv2d(16, 16, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(32, 32, (6, 3), padding=(0, 1)), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 21, 32), nn.ReLU(), nn.Linear(32, 1)),
        )
        for layer in (*self.encoder, *self.scorer[:1], *self.judge[:-1]):
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        for first in (self.encoder[0], self.judge[0]):
            parametrize.register_parametrization(first, "weight", _ZeroMeanRows())

    def affordances(self, scores: Tensor) -> Tensor:
        values: Tensor = self.readout(self.locator(scores))
        return values

    def pixel_bounds(self, strip: Tensor, epsilon: Tensor | float, roundoff: float = 0.0) -> Interval:
        """On the scores, for every frame within `epsilon` grey levels."""
        start = Interval(strip, torch.zeros_like(strip[:1]) + epsilon / LEVELS_PER_UNIT)
        return propagate([*self.encoder, *self.scorer], start, roundoff)

    def feature_bounds(self, features: Tensor, kappa: Tensor | float, roundoff: float = 0.0) -> Interval:
        """On the scores, for all features within `kappa`: the paper's Definition 2."""
        return propagate(self.scorer, Interval(features, torch.zeros_like(features[:1]) + kappa), roundoff)

    def affordance_bounds(self, scores: Interval, roundoff: float = 0.0) -> Interval:
        return propagate([self.locator, self.readout], scores, roundoff).widened(4 * roundoff)

    def forward(self, frame: Tensor, rows: Tensor, cells: Tensor, epsilon: Tensor, kappa: Tensor) -> Outputs:
        strip = take_strip(frame, rows, cells)
        features = self.encoder(strip)
        scores = self.scorer(features)
        boxes = (
            self.pixel_bounds(strip, epsilon, FLOAT32_ROUNDOFF),
            self.feature_bounds(features, kappa, FLOAT32_ROUNDOFF),
        )
        both = Interval(torch.cat([box.centre for box in boxes]), torch.cat([box.radius for box in boxes]))
        bounds = self.affordance_bounds(both, FLOAT32_ROUNDOFF)
        ends = torch.stack([bounds.lower, bounds.upper], dim=1).flatten(0, 1)

        belief = self.locator.logits(scores)[0, ROWS.index(ROW) :: len(ROWS)].softmax(-1)
        offsets = self.locator.places - (belief * self.locator.places).sum(-1, keepdim=True)
        doubt = CELL_PX * (belief * offsets.abs()).sum(-1).amax(0, keepdim=True)
        return Outputs(torch.cat([self.affordances(scores), ends]), self.judge(strip)[0].sigmoid(), doubt, features[0])


def place_to_column() -> tuple[Tensor, Tensor]:
    """The gain and the offset that take each marking's place to its column."""
    gain = np.tile(CELL_PX * spread(ROWS), 2)
    first = np.repeat([-LANE_CELLS / 2, LANE_CELLS / 2], len(ROWS)) - (PLACES - 1) / 2
    return torch.tensor(gain).float(), torch.tensor(WIDTH / 2 + gain * first).float()


def from_markings(columns: Tensor) -> Tensor:
    """(N, 2 * rows) columns of the left and the right marking, to all of `AFFORDANCES`."""
    left, right = columns.chunk(2, dim=1)
    centre = (left + right) / 2
    at_horizon = centre[:, -1:] + (centre[:, :1] - centre[:, -1:]) * (ROWS[-1] - HORIZON) / (ROWS[-1] - ROWS[0])
    return torch.cat([left, right, centre, right - left, at_horizon - WIDTH / 2], dim=1)


def _readout() -> nn.Linear:
    """`from_markings` after `place_to_column`, as a fixed layer that bounds can pass."""
    gain, offset = (part.double() for part in place_to_column())
    bias = from_markings(offset[None])
    layer = nn.Linear(len(gain), len(AFFORDANCES)).requires_grad_(False)
    layer.weight.copy_((from_markings(offset + gain.diag()) - bias).T)
    layer.bias.copy_(bias[0])
    return layer
