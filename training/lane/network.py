"""The lane network, from the 8-bit frame to affordances and their bounds."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...lane.result import AFFORDANCES
from ...lane.strip import BANDS, CELL_PX, CELLS, HORIZON, ROW, ROWS, TAPS, WIDTH, spread
from .bounds import FLOAT32_ROUNDOFF, Interval, propagate
from .layers import NormalisedConv, PlaceBias, SoftArgmax

COLOURS = ((1, -2), (2, 1), (1, 1))
"""Four times the weights of B, G and R in grey and in yellowness. Each column's magnitudes sum to 4."""
LEVELS_PER_UNIT = 32
FEATURE_LAYER = 4
SHARPNESS = 3.0
"""The soft argmax reads the belief raised to this power, so that its far tails do not drag the mean."""
PLACE_PX = 2 * CELL_PX
LANE_PLACES = 72
"""The usual width of a lane."""
PLACES = (CELLS - 8) // 2 - LANE_PLACES


class Outputs(NamedTuple):
    bounds: Tensor
    """(5, affordances): the value; lower and upper under epsilon; lower and upper under kappa."""
    unfamiliar: Tensor
    doubt: Tensor
    features: Tensor


def take_strip(frame: Tensor, taps: Tensor) -> Tensor:
    """An (H, W, 3) frame to a (1, 2, BANDS, CELLS) strip. On 8-bit values, all but the last product is exact."""
    cells = frame.reshape(-1, 3).index_select(0, taps.flatten()).float().reshape(BANDS * CELLS, 3 * TAPS)
    sums = cells.new_tensor(COLOURS * TAPS).T @ cells.T
    return sums.reshape(1, 2, BANDS, CELLS) * (1 / (4 * TAPS * LEVELS_PER_UNIT))


class LaneNetwork(nn.Module):
    """Convolutions gather evidence along upright lines and pair lines a lane apart; a soft argmax places each.

    A second, small network, which has no bounds, judges whether the strip shows a lane at all.
    """

    def __init__(self) -> None:
        super().__init__()
        # Activations saturate: bright paint then cannot outvote a faint seam, and has bounds of no width.
        cap = nn.Hardtanh(0, 1.2)
        self.encoder = nn.Sequential(
            *(NormalisedConv(2, 16, (2, 10), edges=True, stride=2), cap),
            *(NormalisedConv(16, 16, (2, 5), stride=(2, 1), padding=(0, 2)), cap),
            *(NormalisedConv(16, 32, (3, 3), stride=(3, 1), padding=(0, 1)), cap),
            *(NormalisedConv(32, 32, (4, 9), padding=(0, 4)), nn.ReLU()),
        )
        self.scorer = nn.Sequential(
            *(NormalisedConv(32, 48, (1, 2), dilation=(1, LANE_PLACES)), PlaceBias(48, PLACES), nn.ReLU()),
            nn.Conv2d(48, 2 * len(ROWS), (1, 17), padding=(0, 8)),
        )
        self.locator = SoftArgmax(2 * len(ROWS), PLACES)
        self.readout = _readout()
        self.judge = nn.Sequential(
            *(NormalisedConv(2, 16, (2, 8), edges=True, stride=(2, 4)), cap),
            *(NormalisedConv(16, 16, (3, 3), stride=2, padding=1), nn.ReLU()),
            *(NormalisedConv(16, 32, (3, 3), stride=2, padding=1), nn.ReLU()),
            *(NormalisedConv(32, 32, (6, 3), padding=(0, 1)), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 21, 32), nn.ReLU(), nn.Linear(32, 1)),
        )

    def affordances(self, scores: Tensor) -> Tensor:
        values: Tensor = self.readout(self.locator(scores))
        return values

    def doubt(self, scores: Tensor) -> Tensor:
        """(N,): the belief's mean distance from its own mean, in pixels, for the vaguer marking at `ROW`."""
        belief = (self.locator.logits(scores)[:, ROWS.index(ROW) :: len(ROWS)] / SHARPNESS).softmax(-1)
        offsets = self.locator.places - (belief * self.locator.places).sum(-1, keepdim=True)
        return PLACE_PX * (belief * offsets.abs()).sum(-1).amax(1)

    def pixel_bounds(self, strip: Tensor, epsilon: Tensor | float, roundoff: float = 0.0) -> Interval:
        """On the scores, for every frame within `epsilon` grey levels."""
        start = Interval(strip, torch.zeros_like(strip[:1]) + epsilon / LEVELS_PER_UNIT)
        return propagate([*self.encoder, *self.scorer], start, roundoff)

    def feature_bounds(self, features: Tensor, kappa: Tensor | float, roundoff: float = 0.0) -> Interval:
        """On the scores, for all features within `kappa`: the paper's Definition 2."""
        return propagate(self.scorer, Interval(features, torch.zeros_like(features[:1]) + kappa), roundoff)

    def affordance_bounds(self, scores: Interval, roundoff: float = 0.0) -> Interval:
        return propagate([self.locator, self.readout], scores, roundoff).widened(4 * roundoff)

    def forward(self, frame: Tensor, taps: Tensor, epsilon: Tensor, kappa: Tensor) -> Outputs:
        strip = take_strip(frame, taps)
        features = self.encoder(strip)
        scores = self.scorer(features)
        boxes = (
            self.pixel_bounds(strip, epsilon, FLOAT32_ROUNDOFF),
            self.feature_bounds(features, kappa, FLOAT32_ROUNDOFF),
        )
        both = Interval(torch.cat([box.centre for box in boxes]), torch.cat([box.radius for box in boxes]))
        bounds = self.affordance_bounds(both, FLOAT32_ROUNDOFF)
        ends = torch.stack([bounds.lower, bounds.upper], dim=1).flatten(0, 1)

        unfamiliar = self.judge(strip)[0].sigmoid()
        return Outputs(torch.cat([self.affordances(scores), ends]), unfamiliar, self.doubt(scores), features[0])


def place_to_column() -> tuple[Tensor, Tensor]:
    """The gain and the offset that take each marking's place to its column."""
    gain = np.tile(PLACE_PX * spread(ROWS), 2)
    first = np.repeat([-LANE_PLACES / 2, LANE_PLACES / 2], len(ROWS)) - (PLACES - 1) / 2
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
