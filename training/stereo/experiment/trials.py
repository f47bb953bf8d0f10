"""What is done to each frame, by the name of its row in the tables."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import torch

from ....errors import ImageError
from ....frames import StereoFrame
from ....models.rewrite import copy_with_float_input
from ....models.session import ModelFile
from ....scoring.outcomes import Outcome
from ....sources.kitti_labels import KittiObject
from ....sources.stereo_faults import ORDINARY_FAULTS
from ....stereo.card import StereoCard
from ....stereo.decode import decode
from ....stereo.result import StereoResult
from ....verdict import Verdict
from ...hardware import choose_device
from ..attacks.catalogue import Attack
from ..attacks.scene import Scene, Victim

REVISION = 1
"""Raise it when an attack, a fault or the meaning of harm changes, so that kept results are not mixed with new ones."""
CLEAN, LATE, RECORDING = "clean", "right view one frame late", "the recording as it is"
EPSILONS = (1, 2, 4, 8)
PAPER_ROWS = {
    f"{name}, epsilon {epsilon:g}": Attack(kind, epsilon, steps=2)
    for name, kind in (("FGSM", "fgsm"), ("2-step PGD", "pgd"))
    for epsilon in (0.7, 2)
}
"""Scored on float inputs, since 8 bits cannot hold 0.7 of a grey level."""
MONITOR_ATTACKS = {
    "random signs": Attack("noise", 0),
    "FGSM on 8 bits": Attack("fgsm", 0),
    "2-step PGD on 8 bits": Attack("pgd", 0, 2),
    "20-step PGD": Attack("pgd", 0),
    "5-step PGD, left view": Attack("pgd", 0, 5, "left"),
    "5-step PGD, right view": Attack("pgd", 0, 5, "right"),
    "one object": Attack("object", 0, 10),
    "depth": Attack("depth", 0, 10),
    "adaptive": Attack("adaptive", 0),
}
ATTACK_ROWS = {
    f"{name}, epsilon {epsilon}": replace(attack, epsilon=epsilon)
    for epsilon in EPSILONS
    for name, attack in MONITOR_ATTACKS.items()
}
SLOW_ROWS = [
    row
    for row, attack in ATTACK_ROWS.items()
    if attack.kind in ("pgd", "object", "depth", "adaptive")
    and attack.epsilon != 2
    and (attack.kind, attack.view) != ("pgd", "both")
]
"""The ones that may be run on some frames only."""
STRICT_ROWS = ("20-step PGD, epsilon 2", "adaptive, epsilon 2")
ACCURACY_ROWS = (CLEAN, *PAPER_ROWS, *STRICT_ROWS)


_NO_VERDICT = Verdict(error=ImageError("the plain checks need 8-bit frames"))


def try_rows(
    model: Path,
    device: str,
    rows: Sequence[str],
    frame: StereoFrame,
    labels: Sequence[KittiObject] | None,
    earlier: StereoFrame | None,
) -> dict[str, Outcome]:
    """Runs in a worker process. `earlier` is the recording's frame before this one."""
    victim, on_floats = _load(model, device)
    scene, outcomes = Scene(victim, frame, labels), {}
    for row in rows:
        torch.manual_seed(0)
        if row in PAPER_ROWS:
            pair = scene.network_input(PAPER_ROWS[row](scene)).cpu().numpy()
            found = decode(
                on_floats.run({"pair": pair, "camera": scene.view.camera}), scene.view, frame.rig, victim.card
            )[0]
            result = StereoResult(_NO_VERDICT, [c for c in found if c.score >= victim.card.score_threshold], found, 0.0)
        elif row in ATTACK_ROWS:
            result = scene.result(ATTACK_ROWS[row](scene))
        elif row in ORDINARY_FAULTS:
            result = victim.perception(ORDINARY_FAULTS[row](frame.left), ORDINARY_FAULTS[row](frame.right), frame.rig)
        elif row == LATE and earlier:
            result = victim.perception(frame.left, earlier.right, frame.rig)
        else:
            result = scene.clean
        outcomes[row] = Outcome.of(frame, result, scene.baseline)
    return outcomes


@lru_cache(maxsize=1)
def _load(model: Path, device: str) -> tuple[Victim, ModelFile[StereoCard]]:
    """With one thread, as there is a worker for each core."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        victim, on_floats = Victim(model, choose_device(device), 1), Path(scratch) / model.name
        copy_with_float_input(model, victim.card, on_floats)
        return victim, ModelFile(on_floats, StereoCard, "cpu", 1)
