"""`score` and `evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from . import options as o

evaluate = typer.Typer(help="Measure a model on a source.")


def score(
    labels: Annotated[Path, typer.Argument(metavar="LABELS", help="label_2, or the KITTI folder that holds it.")],
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A folder of KITTI result files.")],
    split: o.Split = None,
    as_json: o.Json = False,
) -> None:
    """KITTI average precision of any detector's result files."""
    from ..scoring.folders import score_folders
    from .tables import print_scores, scores_as_json, warn_if_few

    frames, scores = score_folders(labels, results, split)
    warn_if_few(scores)
    if as_json:
        print(json.dumps({"frames": frames, "ap": scores_as_json(scores)}, indent=1))
    else:
        print(f"{frames} frames")
        print_scores(scores)


@evaluate.command("stereo")
def evaluate_stereo(
    source: o.Source,
    model: o.Model = None,
    split: o.Split = None,
    calibration: o.Calibration = None,
    faults: Annotated[bool, typer.Option("--faults", help="Also run each pair with each camera fault.")] = False,
    grey: Annotated[bool, typer.Option("--grey", help="Take the colour out of the frames.")] = False,
    as_json: o.Json = False,
    device: o.Device = o.DeviceName.auto,
    left_topic: o.LeftTopic = None,
    right_topic: o.RightTopic = None,
    max_gap_ms: o.MaxGap = None,
) -> None:
    """False alarms on clean pairs, and average precision where they have labels."""
    from ..scoring.folders import warn_if_seen
    from ..scoring.stereo_evaluation import StereoEvaluation
    from ..sources.kitti import KittiFolder
    from ..sources.opening import open_stereo
    from ..stereo.perception import StereoPerception
    from .reading import Reading
    from .tables import print_scores, print_table, scores_as_json, share, warn_if_few

    frames = open_stereo(source, split, calibration, left_topic, right_topic, max_gap_ms)
    perception, entries = (
        StereoPerception(model, device=device.value),
        frames.entries if isinstance(frames, KittiFolder) else [],
    )
    warn_if_seen([entry.drive for entry in entries], perception.card.training_drives)
    labels = {entry.name: entry.label for entry in entries if entry.label}
    found, reading = StereoEvaluation(perception, labels, faults=faults, grey=grey), Reading(frames)
    for frame in reading:
        reading.note(frame.name, found.add(frame).error)

    scores = found.scores()
    warn_if_few(scores or {})
    if as_json:
        summary = {"frames": found.frames, "flagged": found.flagged, "reasons": found.reasons}
        caught = {name: {"frames": len(flags), "flagged": sum(flags)} for name, flags in found.faults.items()}
        print(json.dumps(summary | {"faults": caught, "ap": scores and scores_as_json(scores)}, indent=1))
    else:
        if scores:
            print_scores(scores)
        rows = [("as given", share(found.flagged, found.frames))]
        rows += [(f"  by {name}", str(count)) for name, count in found.reasons.most_common()]
        rows += [(name, share(sum(flags), len(flags))) for name, flags in found.faults.items()]
        print_table(["pairs", "flagged"], rows)
    reading.finish()
