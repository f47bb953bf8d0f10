"""Sampling and averaging, written so that backward through a Jacobian-vector product is right.

`grid_sample` and `roi_align` have no JVP, and the built-in softmax fails in that backward pass.
Pixel i spans [i, i + 1): its centre is at i + 0.5.
"""

import torch
from torch import Tensor


def softmax(logits: Tensor, dim: int) -> Tensor:
    weights = (logits - logits.detach().amax(dim, keepdim=True)).exp()
    return weights / weights.sum(dim, keepdim=True)


def _taps(position: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The sample at or before each position, and the weight of the one after it. Edges repeat."""
    position = (position - 0.5).clamp(min=0).clamp(max=size - 1)
    before = position.detach().floor().clamp(max=size - 2)
    return before.long(), position - before


def sample(maps: Tensor, view: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Bilinear samples, (K, P, C), of (N, C, H, W) maps at (K, P) positions in the (K,) maps `view`."""
    _, channels, height, width = maps.shape
    table = maps.permute(0, 2, 3, 1).reshape(-1, channels)
    (column, right), (row, down) = _taps(x, width), _taps(y, height)
    first = (view[:, None] * height + row) * width + column
    index = torch.stack([first, first + 1, first + width, first + width + 1], dim=-1)
    weights = torch.stack([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down], -1)
    values = table.index_select(0, index.flatten()).reshape(*index.shape, channels)
    return (values * weights[..., None]).sum(2)


def sample_rows(rows: Tensor, x: Tensor) -> Tensor:
    """Linear samples along the last axis of `rows`. The other axes of `x` broadcast to those of `rows`."""
    column, right = _taps(x, rows.shape[-1])
    before, after = (rows.gather(-1, c.expand(*rows.shape[:-1], -1)) for c in (column, column + 1))
    return before + right * (after - before)


def box_axes(boxes: Tensor, rows: int, columns: int, grow: float = 1.0) -> tuple[Tensor, Tensor]:
    """The (K, columns) x and (K, rows) y of a grid of cell centres over each of (K, 4) boxes."""
    centre, size = centre_and_size(boxes)

    def steps(count: int) -> Tensor:
        return ((torch.arange(count, dtype=boxes.dtype, device=boxes.device) + 0.5) / count - 0.5) * grow

    return centre[:, :1] + size[:, :1] * steps(columns), centre[:, 1:] + size[:, 1:] * steps(rows)


def grid_points(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Every point of the grids with these axes, row by row: two (K, rows * columns) arrays."""
    columns, rows = x.shape[1], y.shape[1]
    return x[:, None].expand(-1, rows, -1).flatten(1), y[:, :, None].expand(-1, -1, columns).flatten(1)


def centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=2)


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    """Of (..., 4) boxes, which broadcast."""
    inner = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    size_a, size_b = centre_and_size(a)[1], centre_and_size(b)[1]
    overlap = inner[..., 0] * inner[..., 1]
    return overlap / (size_a[..., 0] * size_a[..., 1] + size_b[..., 0] * size_b[..., 1] - overlap)
