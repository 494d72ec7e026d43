"""The best model of a run so far."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from rhapsode import modelfile
from rhapsode.arrays import Array
from rhapsode.model import Model
from rhapsode.network.network import Network
from rhapsode.record import Checkpoint

# Stop early when so many evaluations in a row are so many times the best.
_PATIENCE, _WORSE = 3, 1.02


@dataclass(frozen=True)
class BestCheckpoint:
    model: Model  # Its history has every evaluation, and says which of them its weights are from.
    optimiser: dict[str, Array]
    inherited: int  # How much of that history is of the runs that this one resumes.
    keep_last: bool

    @property
    def bits(self) -> float:
        """Held-out bits a character. Infinite until there has been an evaluation."""
        training = self.model.training
        return training.checkpoint.held_out_bits if training.history else math.inf

    @property
    def improved(self) -> bool:
        return self.model.training.kept >= self.inherited

    @property
    def is_latest(self) -> bool:
        return self.model.training.kept == len(self.model.training.history) - 1

    @property
    def should_stop_early(self) -> bool:
        """A resumed run is worse than the stored model until its rate falls, so only its own scores count."""
        own = [each.held_out_bits for each in self.model.training.history[self.inherited :]]
        return not self.keep_last and len(own) > _PATIENCE and min(own[-_PATIENCE:]) > _WORSE * min(own)

    def after(
        self,
        network: Network,
        checkpoint: Checkpoint,
        progress: float,
        optimiser: Callable[[], dict[str, Array]],
    ) -> Self:
        """The best once `network` has been evaluated too."""
        history = self.model.training.history
        training = replace(self.model.training, history=[*history, checkpoint])
        if not self.keep_last and checkpoint.held_out_bits >= self.bits:
            return replace(self, model=replace(self.model, training=training))
        training = replace(training, progress=progress, kept=len(history))
        return replace(
            self, model=replace(self.model, network=network, training=training), optimiser=optimiser()
        )

    def save(self, path: Path, *, running: bool) -> Self:
        """Gives the same checkpoint, with a base's weights left in the file. That frees a gigabyte."""
        if not self.model.training.history:
            return self
        marked = replace(self.model, training=replace(self.model.training, running=running))
        modelfile.write(path, marked, self.optimiser)
        return replace(self, model=modelfile.read(path)) if self.model.is_pretrained else self
