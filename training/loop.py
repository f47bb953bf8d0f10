"""The training loop: schedule, averaged weights, checkpoints, validation and progress."""

import copy
import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..console import console, progress_bar
from ..errors import InputError
from .checkpoint import FILE_NAME, Checkpoint
from .hardware import keep_freed_memory
from .settings import Settings

N = TypeVar("N", bound=nn.Module)

_MAX_SKIPPED = 0.02
"""The share of steps whose gradient may overflow, as second derivatives now and then do. They are left out."""


class DivergedError(InputError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Job(Generic[N]):
    network: N
    batches: Any
    """`batches[step]` is a named tuple of tensors."""
    loss: Callable[[N, Any, int], dict[str, Tensor]]
    """Named terms, from the network, a batch and the step."""
    validate: Callable[[N], dict[str, float]]
    settings: Settings
    card: dict[str, Any]
    slow: tuple[str, ...] = ()
    """Prefixes of the pretrained parameters, which learn at half the rate."""
    summary: str = ""


def check_run_folder(out: Path, resume: bool) -> None:
    if (out / FILE_NAME).exists() and not resume:
        raise InputError(f"{out} already holds a run; continue it with --resume, or choose another folder")
    if resume and not (out / FILE_NAME).exists():
        raise InputError(f"{out} holds no checkpoint to resume")


def fit(job: Job[N], out: Path, device: torch.device, resume: bool) -> N:
    """Train, and return the network with its averaged weights. A resumed run repeats an unbroken one."""
    keep_freed_memory()
    settings, network = job.settings, job.network.to(device)
    average = copy.deepcopy(network).requires_grad_(False)
    optimiser = _optimiser(job)
    start = 0
    if resume:
        saved = Checkpoint.load(out)
        _restore(saved, job, average, optimiser)
        start, job = saved.step, replace(job, card=saved.card)
    out.mkdir(parents=True, exist_ok=True)
    steps = range(start, settings.steps)
    loader: Any = DataLoader(job.batches, batch_size=None, sampler=steps, num_workers=settings.workers)
    recent: dict[str, list[float]] = defaultdict(list)
    began, skipped = time.monotonic(), 0

    with progress_bar() as progress, (out / "log.jsonl").open("a", encoding="utf-8") as log:
        task = progress.add_task("training", total=settings.steps, completed=start)
        for step, batch in zip(steps, loader, strict=True):
            torch.manual_seed(settings.seed * 1_000_003 + step)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _schedule(step, settings.steps)
            terms = job.loss(network, type(batch)(*(part.to(device) for part in batch)), step)
            values = {name: term.item() for name, term in terms.items()}
            for name, value in values.items():
                if not math.isfinite(value):
                    raise DivergedError(f"the loss term {name} is {value} at step {step}; lower learning_rate")
                recent[name].append(value)
            optimiser.zero_grad()
            sum(terms.values(), torch.zeros((), device=device)).backward()
            if nn.utils.clip_grad_norm_(network.parameters(), 10.0).isfinite():
                optimiser.step()
            elif (skipped := skipped + 1) > _MAX_SKIPPED * (step - start + 100):
                raise DivergedError(f"the gradient is not finite at step {step}; lower learning_rate")
            _follow(average, network, max(0.002, 8 / (step + 9)))
            progress.update(task, advance=1, description=f"loss {sum(values.values()):6.2f}")

            done = step + 1
            validating = done % settings.validate_every == 0 or done == settings.steps
            if validating or done % settings.save_every == 0:
                _snapshot(job, average, optimiser, done).save(out / FILE_NAME)
                scores = job.validate(average.eval()) if validating else {}
                means = {name: round(sum(history) / len(history), 4) for name, history in recent.items()}
                line = {"step": done, "seconds": round(time.monotonic() - began), **means, **scores}
                print(json.dumps(line), file=log, flush=True)
                recent.clear()
                if scores:
                    console.print(f"step {done}: " + ", ".join(f"{k} {v:.2f}" for k, v in scores.items()))
    return average.eval()


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a linear fall over the last 60%."""
    return min((step + 1) / min(200, 0.1 * steps), 1.0, (steps - step) / (0.6 * steps))


def _optimiser(job: Job[N]) -> torch.optim.Optimizer:
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = defaultdict(list)
    for name, parameter in job.network.named_parameters():
        if parameter.requires_grad:
            groups[name.startswith(job.slow), parameter.ndim > 1].append(parameter)
    rate, decay = job.settings.learning_rate, job.settings.weight_decay
    return torch.optim.AdamW(
        [
            {"params": parameters, "peak": rate / (1 + slow), "weight_decay": decay * decays}
            for (slow, decays), parameters in groups.items()
        ],
        betas=(0.9, 0.99),
    )


def _follow(average: nn.Module, network: nn.Module, rate: float) -> None:
    for mean, value in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
        if mean.is_floating_point():
            mean.lerp_(value, rate)


def _snapshot(job: Job[N], average: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> Checkpoint:
    state = optimiser.state_dict()["state"]
    moments = {f"{index}/{name}": value for index, named in state.items() for name, value in named.items()}
    groups = {"weights": job.network.state_dict(), "average": average.state_dict(), "optimiser": moments}
    return Checkpoint(groups, step, job.settings.model_dump(mode="json"), job.card)


def _restore(saved: Checkpoint, job: Job[N], average: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    free = ("steps", "save_every", "validate_every", "workers", "cached_frames")
    for name, value in job.settings.model_dump(mode="json").items():
        if name not in free and saved.settings.get(name, value) != value:
            raise InputError(f"the run was started with {name} {saved.settings[name]}, not {value}")
    saved.restore(job.network, "weights")
    saved.restore(average)
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, value in saved.groups["optimiser"].items():
        index, _, name = key.partition("/")
        state[int(index)][name] = value
    optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
