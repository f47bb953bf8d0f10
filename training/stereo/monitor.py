"""The left-right distance, d = |f_l(x_l) - f_r(x_r) + m|, with the disparity for the margin m."""

import torch
from torch import Tensor
from torch.nn import functional

from ...stereo.view import STRIDE
from .branch import Features, decode_extent
from .ops import box_axes, grid_points, sample, sample_rows

_SIDE = 5


def distance_map(left: Tensor, right: Tensor, disparity: Tensor) -> Tensor:
    """(N, 1, H/8, W/8): how far the two views' score logits lie apart at each cell of the left."""
    match = _matches(disparity)[1]
    visible = (match - 1).clamp(0, 1)
    return (left - sample_rows(right, match)).abs().mean(1, keepdim=True) * visible


def distance_windows(distance: Tensor) -> Tensor:
    return functional.avg_pool2d(distance, (5, 7), stride=1)


def object_distance(distance: Tensor, boxes: Tensor) -> Tensor:
    """(K,): the mean of one pair's distance map over the middle of each box."""
    x, y = grid_points(*box_axes(boxes / STRIDE, 4, 4, grow=0.7))
    return sample(distance, torch.zeros_like(boxes[:, 0]).long(), x, y).mean((1, 2))


def lone_score(left_view: Features, right_view: Features, disparity: Tensor) -> Tensor:
    """(N,): the most by which a score in one view exceeds every score near its match in the other.

    Unlike the distance map, this forgives a peak that is only a few cells off, so one lost car stands out.
    """
    left, right = (view.logits.amax(1, keepdim=True) for view in (left_view, right_view))
    left_reach, right_reach = (decode_extent(view.extent[:, ::2]) / STRIDE for view in (left_view, right_view))
    columns, match = _matches(disparity)
    cell = match.detach().clamp(min=0).clamp(max=left.shape[3] - 1).long()
    left_on_right = torch.full_like(left, -10).scatter_reduce(3, cell, left, "amax")

    def nearby(logits: Tensor) -> Tensor:
        return functional.max_pool2d(functional.max_pool2d(logits, (1, 15), 1, (0, 7)), (5, 1), 1, (2, 0))

    # A box that a side of either view cuts has another centre in each, or shows in one only.
    end = left.shape[3] - _SIDE
    inner = (match - left_reach[:, :1] - _SIDE).clamp(0, 1) * (end - columns - left_reach[:, 1:]).clamp(0, 1)
    end_on_right = match[..., -_SIDE:].amin(3, keepdim=True)
    shared = (columns - right_reach[:, :1] - _SIDE).clamp(0, 1) * (end_on_right - columns - right_reach[:, 1:]).clamp(
        0, 1
    )
    only_left = (left.sigmoid() - sample_rows(nearby(right), match).sigmoid()) * inner
    only_right = (right.sigmoid() - nearby(left_on_right).sigmoid()) * shared
    return torch.maximum(only_left, only_right).amax((1, 2, 3))


def _matches(disparity: Tensor) -> tuple[Tensor, Tensor]:
    """Each left cell's column, and the right view's column that shows the same."""
    columns = torch.arange(disparity.shape[3], dtype=disparity.dtype, device=disparity.device) + 0.5
    return columns, columns - disparity / STRIDE
