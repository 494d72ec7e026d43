"""Holds the best model so far, and sees that the file holds it too."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rhapsode import modelfile
from rhapsode.arrays import Array
from rhapsode.model import Model
from rhapsode.record import Checkpoint

# The loss has turned when so many looks in a row are so many times the best.
_PATIENCE, _WORSE = 3, 1.02


class Keeper:
    def __init__(self, path: Path, model: Model, optimiser: dict[str, Array], *, keep_last: bool) -> None:
        self.model = model
        self._path, self._optimiser, self._keep_last = path, optimiser, keep_last
        self._inherited = len(model.training.history)  # Checkpoints of the runs that this one resumes.

    @property
    def best(self) -> float:
        """Held-out bits a character of the model that is kept. Infinite until there is one."""
        training = self.model.training
        return training.checkpoint.held_out_bits if training.history else math.inf

    @property
    def improved(self) -> bool:
        return self.model.training.kept >= self._inherited

    @property
    def has_turned(self) -> bool:
        """A resumed run is worse than the stored model until its rate falls, so only its own looks count."""
        own = [each.held_out_bits for each in self.model.training.history[self._inherited :]]
        return not self._keep_last and len(own) > _PATIENCE and min(own[-_PATIENCE:]) > _WORSE * min(own)

    def consider(
        self, model: Model, checkpoint: Checkpoint, progress: float, optimiser: Callable[[], dict[str, Array]]
    ) -> None:
        history = self.model.training.history
        training = replace(self.model.training, history=[*history, checkpoint])
        if self._keep_last or checkpoint.held_out_bits < self.best:
            self.model = replace(model, training=replace(training, progress=progress, kept=len(history)))
            self._optimiser = optimiser()
            self.save(running=True)
        else:
            self.model = replace(self.model, training=training)

    def save(self, *, running: bool) -> None:
        if self.model.training.history:
            marked = replace(self.model, training=replace(self.model.training, running=running))
            modelfile.write(self._path, marked, self._optimiser)
