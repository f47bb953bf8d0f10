"""A seeded street with exact labels, for the demo, the tests and part of training."""

from .drive import RenderedDrive

__all__ = ["RenderedDrive"]
