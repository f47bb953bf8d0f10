"""`stereo` and `lane`: a source in, a folder of results out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o

if TYPE_CHECKING:
    from ..runs.recorder import Recorder
    from ..sources.base import Source


def stereo(
    source: o.Source,
    out: o.Out,
    model: o.Model = None,
    split: o.Split = None,
    calibration: o.Calibration = None,
    no_report: o.NoReport = False,
    overwrite: o.Overwrite = False,
    device: o.Device = o.DeviceName.auto,
    threads: o.Threads = None,
    left_topic: o.LeftTopic = None,
    right_topic: o.RightTopic = None,
    max_gap_ms: o.MaxGap = None,
) -> None:
    """Find road users in 3D, with a verdict for each pair."""
    from ..runs.stereo import StereoRecorder
    from ..sources.opening import open_stereo
    from ..stereo.perception import StereoPerception

    frames = open_stereo(source, split, calibration, left_topic, right_topic, max_gap_ms)
    perception = StereoPerception(model, device=device.value, threads=threads)
    recorder = StereoRecorder(out, str(source), perception.card, overwrite=overwrite, pictures=not no_report)
    _record(frames, perception.process, recorder, out, no_report)


def lane(
    source: o.Source,
    out: o.Out,
    model: o.Model = None,
    split: o.Split = None,
    epsilon: o.Epsilon = 1.0,
    kappa: o.Kappa = None,
    calibration: o.Calibration = None,
    height: Annotated[float | None, typer.Option(help="The camera's height in metres, for metres and a path.")] = None,
    pitch: Annotated[float | None, typer.Option(help="Radians below level; by default taken from the lane.")] = None,
    no_report: o.NoReport = False,
    overwrite: o.Overwrite = False,
    threads: o.Threads = None,
    topic: o.Topic = None,
) -> None:
    """Find the ego lane, with proven bounds and a verdict for each frame."""
    from ..lane.ground import Mount
    from ..lane.perception import LanePerception
    from ..runs.lane import LaneRecorder
    from ..sources.opening import open_lane

    if pitch is not None and height is None:
        raise typer.BadParameter("--pitch needs --height")
    frames = open_lane(source, split, calibration, topic, None if height is None else Mount(height, pitch))
    perception = LanePerception(model, epsilon=epsilon, kappa=kappa, threads=threads)
    recorder = LaneRecorder(out, str(source), perception.card, overwrite=overwrite, pictures=not no_report)
    _record(frames, perception.process, recorder, out, no_report)


def _record(
    frames: "Source[Any]",
    process: Callable[[Any], Any],
    recorder: "Recorder[Any, Any]",
    out: Path,
    no_report: bool,
) -> None:
    from ..console import warn
    from ..report.page import write_report
    from ..runs.folder import FRAMES, REPORT
    from .reading import Reading

    if recorder.section.card.calibration is None:
        warn("the model is not calibrated, so every frame is flagged; run `calibrate` on it")
    reading = Reading(frames)
    try:
        for frame in reading:
            result = process(frame)
            recorder.add(frame, result)
            reading.note(frame.name, result.verdict.error)
    finally:
        recorder.section.notes = reading.notes
        if not no_report:
            write_report(out / REPORT, [recorder.section])
    print(recorder.section.summary)
    print(out / (FRAMES if no_report else REPORT))
    reading.finish()
