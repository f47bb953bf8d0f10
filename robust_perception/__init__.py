"""Perception that says, for every frame, whether to believe it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import InputError
    from .lane.ground import LaneCamera
    from .lane.perception import LanePerception
    from .lane.result import LaneResult
    from .stereo.perception import StereoPerception
    from .stereo.result import StereoResult
    from .stereo.rig import StereoRig
    from .verdict import Verdict

__all__ = [
    "InputError",
    "LaneCamera",
    "LanePerception",
    "LaneResult",
    "StereoPerception",
    "StereoResult",
    "StereoRig",
    "Verdict",
]

# Loaded on first use, so that `--help` does not wait for ONNX Runtime.
_MODULES = {
    "InputError": ".errors",
    "LaneCamera": ".lane.ground",
    "LanePerception": ".lane.perception",
    "LaneResult": ".lane.result",
    "StereoPerception": ".stereo.perception",
    "StereoResult": ".stereo.result",
    "StereoRig": ".stereo.rig",
    "Verdict": ".verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
