"""Time-budgeted training that can be stopped at any moment and resumed."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from resight.descriptors.network.hardware import autocast, best_device
from resight.descriptors.network.model import Network
from resight.domain.errors import ConflictError, InvalidInputError
from resight.training.batches import Batches, Samples
from resight.training.objective import Objective
from resight.training.presets import Recipe

CHECKPOINT_SECONDS = 120
WARM_UP = 0.04
HARD_PASS_RATE = 0.03


@dataclass
class Progress:
    seconds: float = 0
    steps: int = 0
    images: int = 0
    hard_steps: int = 0
    loss: float = 0


def rate_at(share: float, hard_pass: float) -> float:
    """The learning rate, as a share of its peak, when `share` of the budget is spent."""
    main = 1 - hard_pass
    if share >= main:
        return HARD_PASS_RATE * (1 - share) / hard_pass
    decay = (1 + math.cos(math.pi * share / main)) / 2
    return min(1, 0.02 + share / WARM_UP) * (HARD_PASS_RATE + (1 - HARD_PASS_RATE) * decay)


class Trainer:
    """`run` identifies the data and the seed: a checkpoint of another run is never resumed."""

    def __init__(
        self, samples: Samples, recipe: Recipe, checkpoint: Path, seed: int, run: str
    ) -> None:
        self.samples, self.recipe, self.checkpoint, self.seed = samples, recipe, checkpoint, seed
        self.run = f"{run} {recipe.model_dump_json()}"
        self.device = best_device()
        torch.manual_seed(seed)
        people = int(samples.people.max()) + 1
        self.network = Network(recipe.architecture, people, pretrained=not checkpoint.exists())
        self.objective = Objective(self.network).to(self.device)
        self.optimiser = torch.optim.AdamW(self._parameter_groups(), betas=(0.9, 0.99), fused=True)
        self.progress = Progress()
        self.misclassified = np.zeros(len(samples.paths), bool)
        if checkpoint.exists():
            self._resume()

    def start_from(self, earlier: Network) -> None:
        """Take another run's weights, unless this one is under way. Other people need another
        classifier, which starts afresh."""
        own = self.network.state_dict()
        fitting = {
            name: value
            for name, value in earlier.state_dict().items()
            if value.shape == own[name].shape
        }
        if not self.progress.steps:
            self.network.load_state_dict(fitting, strict=False)

    def train(self, seconds: float, report: Callable[[Progress], None]) -> None:
        """Train until `seconds` have been spent, counting those before the checkpoint."""
        self.objective.train()
        for until, hard in ((seconds * (1 - self.recipe.hard_pass), False), (seconds, True)):
            if self.progress.seconds >= until:
                continue
            saved = ticked = time.monotonic()
            for rows, frames, histograms in self._batches(hard):
                rate = rate_at(self.progress.seconds / seconds, self.recipe.hard_pass)
                self._step(rows, frames, histograms, rate)
                now = time.monotonic()
                self.progress.hard_steps += hard
                self.progress.seconds += now - ticked
                ticked = now
                report(self.progress)
                if self.progress.seconds >= until:
                    break
                if now - saved > CHECKPOINT_SECONDS:
                    self._save()
                    saved = now
            self._save()
        self.objective.eval()

    def _batches(self, hard: bool) -> Iterator[Any]:
        flagged = self.misclassified.copy() if hard else None
        batches = Batches(self.samples, self.recipe, (self.seed, self.progress.steps), flagged)
        cuda = self.device.type == "cuda"  # on a CPU, loaders would only take the network's cores
        loaders = min(8, torch.get_num_threads()) if cuda else 0
        return iter(DataLoader(batches, batch_size=None, num_workers=loaders, pin_memory=cuda))

    def _step(
        self, rows: torch.Tensor, frames: torch.Tensor, histograms: torch.Tensor, rate: float
    ) -> None:
        people = torch.from_numpy(self.samples.people)[rows]
        inputs = (part.to(self.device, non_blocking=True) for part in (frames, histograms, people))
        with autocast(self.device, training=True):
            loss, wrong = self.objective(*inputs)
        if not math.isfinite(value := loss.item()):
            detail = (
                f"the loss is {value} at step {self.progress.steps}; the last checkpoint is intact"
            )
            raise InvalidInputError("training_diverged", detail)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.trunk.parameters(), 5, foreach=True)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["peak"]
        self.optimiser.step()
        self.misclassified[rows.numpy()] = wrong.cpu().numpy()
        self.progress.steps += 1
        self.progress.images += len(rows)
        self.progress.loss += (value - self.progress.loss) / min(self.progress.steps, 40)

    def _parameter_groups(self) -> list[dict[str, Any]]:
        groups: dict[tuple[float, float], list[torch.Tensor]] = {}
        for name, parameter in self.objective.named_parameters():
            if parameter.requires_grad:
                in_trunk = name.startswith("network.trunk.")
                peak = self.recipe.trunk_rate if in_trunk else self.recipe.head_rate
                groups.setdefault((peak, 0.05 if parameter.ndim > 1 else 0), []).append(parameter)
        return [
            {"params": parameters, "peak": peak, "weight_decay": decay}
            for (peak, decay), parameters in groups.items()
        ]

    def _save(self) -> None:
        state = {
            "run": self.run,
            "weights": self.objective.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "progress": asdict(self.progress),
            "misclassified": torch.from_numpy(self.misclassified),
        }
        self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.checkpoint)

    def _resume(self) -> None:
        state = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        if state["run"] != self.run:
            detail = (
                f"{self.checkpoint} is of another preset, data set or seed: remove it to start anew"
            )
            raise ConflictError("other_checkpoint", detail)
        self.objective.load_state_dict(state["weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.progress = Progress(**state["progress"])
        self.misclassified = state["misclassified"].numpy()
