"""Single frames from a video file."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2

from ..errors import InputError
from ..frames import LaneFrame
from ..images import as_bgr, check_size
from ..lane.ground import LaneCamera

SUFFIXES = frozenset({".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v"})


class Video:
    """A lane `Source`. A frame's name is its index."""

    def __init__(self, path: Path, camera: LaneCamera | None) -> None:
        self._path, self._camera = path.resolve(), camera
        capture = cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG)
        self._rate, self._frames = capture.get(cv2.CAP_PROP_FPS), max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        if not capture.isOpened() or not 0 < self._rate < math.inf:
            raise InputError(f"{path}: not a video that OpenCV can read")
        check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))

    def __len__(self) -> int:
        return self._frames

    def __iter__(self) -> Iterator[LaneFrame]:
        capture, index = cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG), 0
        while (image := capture.read()[1]) is not None:
            yield LaneFrame(f"{index:06d}", round(index * 1e9 / self._rate), as_bgr(image), self._camera)
            index += 1
        if index < 0.98 * self._frames:  # some containers only estimate their length
            raise InputError(f"{self._path}: the video ends after {index} of its {self._frames} frames")
