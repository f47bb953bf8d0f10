"""The stereo network as a model file."""

from pathlib import Path

import torch

from ...models.rewrite import save_model
from ...stereo.card import StereoCard
from ..export import load_network, to_onnx
from .network import Outputs, StereoNetwork


def export_stereo(network: StereoNetwork, card: StereoCard, path: Path) -> None:
    inputs = {
        "pair": torch.zeros(2, 288, 1248, 3, dtype=torch.uint8),
        "camera": torch.tensor([720, 620, 88, 0.5]),
    }
    save_model(to_onnx(network, inputs, Outputs._fields, {"pair": (1, 2)}), card, path)


def load_stereo(path: Path) -> tuple[StereoNetwork, StereoCard]:
    return load_network(lambda names: StereoNetwork(pattern="pattern.filters" in names), StereoCard, path)
