"""The demo: the rendered drive, with some frames faulted."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ..console import progress_bar
from ..frames import StereoFrame
from ..models import SHIPPED_STEREO
from ..models.session import ModelFile
from ..report.page import write_report
from ..sources.rendered import RenderedDrive
from ..stereo.card import StereoCard
from ..stereo.perception import StereoPerception
from ..stereo.result import StereoResult
from .folder import REPORT, Manifest
from .stereo import StereoRecorder

FRAMES, SEED = 60, 3
STEREO_FAULTS = {14: "dark", 23: "rows_apart", 24: "rows_apart", 37: "swapped", 48: "identical"}
_SOURCE = "the rendered drive, with some frames faulted"


def run_demo(out: Path, ros: bool) -> list[str]:
    """Returns a summary of each part, then the report's path. Only an earlier demo is overwritten."""
    earlier = Manifest.find(out)
    overwrite = earlier is not None and earlier.source == _SOURCE
    with ExitStack() as stack, progress_bar() as progress:
        stereo: Callable[[StereoFrame], StereoResult]
        if ros:
            from ..ros.environment import prepare_ros

            prepare_ros()
            from ..ros.probe import stereo_over_ros

            stereo = stack.enter_context(stereo_over_ros())
        else:
            stereo = StereoPerception().process
        recorder = StereoRecorder(out, _SOURCE, ModelFile(SHIPPED_STEREO, StereoCard, "cpu").card, overwrite=overwrite)
        for frame in progress.track(RenderedDrive(FRAMES, SEED, STEREO_FAULTS), description="stereo"):
            recorder.add(frame, stereo(frame))
    write_report(out / REPORT, [recorder.section])
    return [recorder.section.summary, str((out / REPORT).resolve())]
