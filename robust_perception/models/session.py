"""Running a model file on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import onnxruntime
from numpy.typing import NDArray

from ..errors import ModelError
from .card import Card

DEVICES = ("auto", "cpu", "cuda")
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

C_co = TypeVar("C_co", bound=Card, covariant=True)
Arrays = dict[str, NDArray[Any]]


class Model(Protocol[C_co]):
    """A network with its card: a model file or, during training, the network in torch."""

    @property
    def card(self) -> C_co: ...

    @property
    def device(self) -> str: ...

    def run(self, inputs: Arrays) -> Arrays: ...


class ModelFile(Generic[C_co]):
    def __init__(self, path: Path, kind: type[C_co], device: str = "auto", threads: int | None = None) -> None:
        if device not in DEVICES:
            raise ModelError(f"unknown device {device!r}; use {', '.join(DEVICES)}")
        if threads is not None and threads < 1:
            raise ModelError(f"threads must be at least 1, not {threads}")
        if not path.is_file():
            raise ModelError(f"{path}: no such model file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or _default_threads()
        options.log_severity_level = 4
        # Idle workers would otherwise spin on the cores that decoding and ROS need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers: list[Any] = [_CPU]
        if device != "cpu" and _cuda_is_present():
            onnxruntime.preload_dlls()
            providers.insert(0, (_CUDA, {"use_tf32": "0"}))
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(f"{path}: not a usable ONNX model ({' '.join(str(error).split())[:200]})") from None
        self._session.disable_fallback()
        self.device = "cuda" if self._session.get_providers()[0] == _CUDA else "cpu"
        if device == "cuda" and self.device != "cuda":
            raise ModelError("device cuda was asked for, but ONNX Runtime finds no usable GPU; use auto or cpu")
        self.card = kind.from_metadata(self._session.get_modelmeta().custom_metadata_map, str(path))
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))


def _default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 4)


def _cuda_is_present() -> bool:
    """The GPU build lists CUDA on any machine, and trying it without a GPU is slow and noisy."""
    devices = ("/dev/nvidiactl", "/dev/dxg", "/dev/nvmap")  # Linux, WSL, Jetson
    return _CUDA in onnxruntime.get_available_providers() and any(Path(path).exists() for path in devices)
