"""Exporting a checkpoint of either model."""

from pathlib import Path

from .checkpoint import Checkpoint
from .lane.export import export_lane, load_lane
from .stereo.export import export_stereo, load_stereo


def export_checkpoint(checkpoint: Path, model: Path) -> None:
    if Checkpoint.load(checkpoint).card.get("task") == "lane":
        export_lane(*load_lane(checkpoint), model)
    else:
        export_stereo(*load_stereo(checkpoint), model)
