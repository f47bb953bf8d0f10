"""`attack` and `experiment`."""

from enum import Enum
from typing import Annotated

import typer

from ..errors import ModelError
from . import options as o
from .models import need_torch

attack = typer.Typer(help="Attack a model, and write the attacked frames.")
experiment = typer.Typer(help="Repeat a paper's experiment.")


class LaneAttack(str, Enum):
    fgsm = "fgsm"
    pgd = "pgd"
    adaptive = "adaptive"
    corners = "corners"


@attack.command("lane")
def attack_lane(
    source: o.Source,
    out: o.Out,
    epsilon: o.Epsilon,
    kind: Annotated[LaneAttack, typer.Option("--attack", help="adaptive also evades the verdict; corners is random.")],
    steps: Annotated[int, typer.Option(min=1, help="PGD steps, or corners to try.")] = 100,
    restarts: Annotated[int, typer.Option(min=1, help="PGD runs to each side.")] = 3,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seed of the random starts.")] = 0,
    model: o.Model = None,
    split: o.Split = None,
    topic: o.Topic = None,
    as_json: o.Json = False,
) -> None:
    """Move the lane's centre as far as possible, and check that it stays inside the clean frame's bounds."""
    need_torch()
    from ..models import SHIPPED_LANE
    from ..sources.opening import open_lane
    from ..sources.tusimple import labels_of
    from ..training.lane.attack_run import AttackRun
    from .reading import Reading
    from .tables import print_summary

    frames = open_lane(source, split, topic=topic)
    run = AttackRun(model or SHIPPED_LANE, out, kind.value, epsilon, steps, restarts, seed)
    labels, reading = labels_of(frames), Reading(frames)
    for frame in reading.readable():
        reading.note(frame.name, run.add(frame, labels.get(frame.name)).error)
    print_summary(run.summary(), as_json)
    if escapes := run.summary()["escapes_from_the_bounds"]:
        raise ModelError(f"{escapes} attacked frames left the bounds, so this model file's proof does not hold")
    reading.finish()


@experiment.command("lane")
def experiment_lane(
    source: o.Source,
    out: o.Out,
    seeds: Annotated[int, typer.Option(min=1, help="Models to train.")] = 5,
    steps: Annotated[int, typer.Option(min=2, help="Plain steps; robust training adds half as many.")] = 600,
    config: o.Config = None,
    model: o.Model = None,
    device: o.TorchDevice = "auto",
) -> None:
    """The smallest FGSM step that moves each frame 80 px, before and after robust training. It resumes by itself."""
    need_torch()
    from ..models import SHIPPED_LANE
    from ..training.lane.experiment import run_experiment
    from .tables import print_table

    print_table(*run_experiment(source, out, seeds, steps, config, model or SHIPPED_LANE, device))
    print(out / "fgsm.png")
