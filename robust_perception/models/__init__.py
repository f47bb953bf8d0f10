"""Model files: one ONNX graph each, with its card in the metadata. The shipped ones lie here."""

from pathlib import Path

SHIPPED_STEREO = Path(__file__).with_name("stereo.onnx")
SHIPPED_LANE = Path(__file__).with_name("lane.onnx")
PLAIN_STEREO = Path(__file__).with_name("stereo_plain.onnx")
"""The stereo model before its defence: the start of every method, and their baseline."""
DEMO_ATTACK = Path(__file__).with_name("demo_attack.png")
"""What PGD on the shipped stereo model adds to one pair of the rendered drive: the left view above the right."""
