"""The left-right distance, d = |f_l(x_l) - f_r(x_r) + m|, with the disparity for the margin m."""

import torch
from torch import Tensor
from torch.nn import functional

from ...stereo.view import STRIDE
from .ops import box_axes, grid_points, sample, sample_rows


def distance_map(left: Tensor, right: Tensor, disparity: Tensor) -> Tensor:
    """(N, 1, H/8, W/8): how far the two views' score logits lie apart at each cell of the left."""
    columns = torch.arange(left.shape[3], dtype=left.dtype, device=left.device) + 0.5
    match = columns - disparity / STRIDE
    visible = (match - 1).clamp(0, 1)
    return (left - sample_rows(right, match)).abs().mean(1, keepdim=True) * visible


def worst_window(distance: Tensor) -> Tensor:
    return functional.avg_pool2d(distance, (5, 7), stride=1).amax((1, 2, 3))


def object_distance(distance: Tensor, boxes: Tensor) -> Tensor:
    """(K,): the mean of one pair's distance map over the middle of each box."""
    x, y = grid_points(*box_axes(boxes / STRIDE, 4, 4, grow=0.7))
    return sample(distance, torch.zeros_like(boxes[:, 0]).long(), x, y).mean((1, 2))
