"""The detector as SmoothStereo's three functions, on the pairs of a batch."""

import torch
from torch import Tensor

from .batches import Batch
from .examples import IGNORE
from .losses import centre_bumps, matchable, true_shapes
from .network import StereoNetwork, to_grey
from .smoothstereo import Functions, Model


def three_functions(network: StereoNetwork, batch: Batch) -> Model:
    """f_l and f_r are the branch's maps; f_m is the dense disparity and each labelled object's 3D box.

    Cells at an object's centre are 0.4% of all, so they get as much weight as all the others together.
    Each head looks at the true box: chained to the head before it, its second derivatives reach 1e5.
    """
    pairs, rows, columns = batch.dense.shape
    labelled = (batch.label != IGNORE) & (batch.view < 2 * pairs)
    bumps = centre_bumps(batch.box[labelled], rows, columns)
    near = bumps.new_zeros(2 * pairs, 1, rows, columns).index_add_(0, batch.view[labelled], bumps[:, None])
    near = near / max(len(bumps), 2 * pairs) / bumps.sum((1, 2)).mean().nan_to_num(1)
    everywhere = 1 / near.numel()
    owner = matchable(batch)
    view, disparity, shape = batch.view[owner], batch.disparity[owner], true_shapes(batch, owner)
    camera, per_object = batch.camera[view], batch.clarity[owner, None] / max(len(view), pairs)

    def model(x: Tensor) -> Functions:
        features = network.branch(x)
        maps = torch.cat([features.logits * (near + everywhere) / 3, features.extent * near], dim=1)
        dense = network.match(features)
        fused = [dense.flatten() * everywhere / 4]
        if len(view):
            look, grey = network.objects(features, view, shape.box, camera), to_grey(x)
            with torch.autocast(x.device.type, enabled=False):
                depth = network.aligner(grey[:pairs], grey[pairs:], dense, view, shape, camera, disparity)
            parts = [look.quality / 3, *look.code, 4 * depth.disparity / (1 + 0.03 * disparity.abs())]
            fused.append((torch.column_stack(parts) * per_object / 4).flatten())
        return Functions(maps[:pairs], maps[pairs:], torch.cat(fused))

    return model
