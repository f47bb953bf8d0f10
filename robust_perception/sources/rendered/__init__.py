"""A seeded street with exact labels, for the demo, the tests and part of training."""

from .drive import RenderedDrive
from .lane_drive import RenderedLaneDrive

__all__ = ["RenderedDrive", "RenderedLaneDrive"]
