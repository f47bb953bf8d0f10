"""`attack stereo`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch

from ....console import warn
from ....errors import InputError, ModelError
from ....frames import StereoFrame
from ....models.card import UNCALIBRATED
from ....scoring.kitti_ap import average_precision
from ....scoring.outcomes import Outcome, counts
from ....sources.folder_writer import write_folder
from ....sources.kitti_labels import KittiObject
from ...attack_folder import AttackFolder
from ...hardware import choose_device
from .catalogue import Attack
from .scene import Scene, Victim


class AttackRun:
    def __init__(
        self, model: Path, out: Path, attack: Attack, labels: Mapping[str, list[KittiObject]], device: str
    ) -> None:
        if 0 < attack.epsilon < 1:
            raise InputError(
                f"8-bit frames cannot change by {attack.epsilon:g} grey levels; `experiment stereo` scores such attacks"
            )
        self.folder = AttackFolder(out, attack.kind, attack.epsilon)
        self._attack, self._labels = replace(attack, epsilon=self.folder.levels), labels
        self._victim = Victim(model, choose_device(device))
        if attack.kind == "adaptive" and self._victim.card.calibration is None:
            raise ModelError(f"{model} is not calibrated, so there are no tolerances to stay under")
        if self._victim.card.calibration is None:
            warn(UNCALIBRATED)
        self._outcomes: dict[str, list[Outcome]] = {"clean": [], "attacked": []}
        torch.manual_seed(0)

    def add(self, frame: StereoFrame) -> InputError | None:
        """Attack the frame and write it; or return why that cannot be done."""
        try:
            scene = Scene(self._victim, frame, self._labels.get(frame.name))
            pixels = self._attack(scene)
        except InputError as error:
            return error
        outcome = Outcome.of(frame, scene.result(pixels), scene.baseline)
        self._outcomes["clean"].append(Outcome.of(frame, scene.clean, scene.baseline))
        self._outcomes["attacked"].append(outcome)
        write_folder(self.folder.frames, [replace(scene.with_pixels(pixels), stamp_ns=frame.stamp_ns)], {})
        fields = outcome.model_dump(exclude={"detections"})
        self.folder.note(fields | {"trusted": not outcome.reasons, "silent_failure": outcome.silent_failure})
        return None

    def summary(self) -> dict[str, float]:
        """With labels, also the AP of moderate cars before and after."""
        figures: dict[str, float] = dict(counts(self._outcomes["attacked"]))
        for state, outcomes in self._outcomes.items():
            labelled = [outcome for outcome in outcomes if outcome.frame in self._labels]
            scores = average_precision([self._labels[o.frame] for o in labelled], [o.detections for o in labelled])
            metrics = scores["car"]["moderate"].metrics
            figures |= {f"{state}_ap_{name}": metrics[name].r40 for name in ("2d", "3d") if name in metrics}
        return figures
