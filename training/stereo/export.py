"""The stereo network as a model file."""

from pathlib import Path

import torch

from ...models.rewrite import save_model
from ...models.session import ModelFile
from ...stereo.card import StereoCard
from ..checkpoint import Checkpoint, is_checkpoint
from ..export import load_weights, to_onnx
from .network import Outputs, StereoNetwork


def export_stereo(network: StereoNetwork, card: StereoCard, path: Path) -> None:
    inputs = {
        "pair": torch.zeros(2, 288, 1248, 3, dtype=torch.uint8),
        "camera": torch.tensor([720, 620, 88, 0.5]),
    }
    save_model(to_onnx(network, inputs, Outputs._fields, {"pair": (1, 2)}), card, path)


def stereo_from_checkpoint(checkpoint: Checkpoint) -> tuple[StereoNetwork, StereoCard]:
    network = StereoNetwork().eval()
    checkpoint.restore(network)
    return network, StereoCard.parse(checkpoint.exported_card, "the checkpoint's card")


def load_stereo(path: Path) -> tuple[StereoNetwork, StereoCard]:
    """From a model file, a checkpoint or a run's folder."""
    if is_checkpoint(path):
        return stereo_from_checkpoint(Checkpoint.load(path))
    card, network = ModelFile(path, StereoCard, "cpu").card, StereoNetwork().eval()
    load_weights(network, path)
    return network, card
