"""The one training loop: take a step, now and then evaluate on the held-out text, and save the best."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from rhapsode.record import Checkpoint
from rhapsode_train.batches import Batch
from rhapsode_train.checkpoints import BestCheckpoint
from rhapsode_train.display import Display
from rhapsode_train.plan import Plan
from rhapsode_train.schedule import Schedule

if TYPE_CHECKING:
    from rhapsode_train.nets.trainer import Trainer

_DIVERGED = 100  # Bits a character. Guessing blindly among all of Unicode costs 20.


class StopReason(Enum):
    DONE = auto()
    OVERFITTED = auto()
    INTERRUPTED = auto()
    DIVERGED = auto()


class Loop:
    def __init__(
        self, plan: Plan, trainer: "Trainer", schedule: Schedule, best: BestCheckpoint, path: Path
    ) -> None:
        self._plan = plan
        self._trainer = trainer
        self._schedule = schedule
        self._path = path
        self._best = best
        self.saved = best  # What the file holds. It differs from the best only as `may_pick_best` says.
        stored = best.model.training
        # A resumed run goes on at the rate where it stopped, but a finished one stopped at zero.
        self._peak_rate = plan.settings.learning_rate * max(1 - stored.progress, 0.5)
        self._earlier = Checkpoint(0, 0, 0, 0, 0, 0)
        if stored.history:  # Steps go on from the weights that were kept, and time from the last evaluation.
            self._earlier = replace(stored.checkpoint, seconds=stored.history[-1].seconds)
        self._losses: list[float] = []  # Bits a character, since the last evaluation.
        self._predicted = 0  # Tokens.

    def run(self, batches: Iterator[Batch], display: Display, *, keep_optimiser: bool) -> StopReason:
        with _interruption() as interrupted:
            stop = None
            try:
                while stop is None:
                    stop = self._step(next(batches), display, interrupted)
            finally:  # Also after an error, or a daemon would wait for ever for the run to finish.
                if stop in (StopReason.DONE, StopReason.OVERFITTED) and not keep_optimiser:
                    self.saved = replace(self.saved, optimiser={})  # It is over half of the file.
                self._best = self.saved = self.saved.save(self._path, running=False)
        return stop

    def _step(self, batch: Batch, display: Display, interrupted: threading.Event) -> StopReason | None:
        schedule = self._schedule
        loss = self._trainer.train_step(batch, schedule.rate(self._peak_rate, self._plan.settings.warmup))
        if not math.isfinite(loss):
            return StopReason.DIVERGED
        schedule.stepped()
        self._losses.append(self._plan.bits_a_character(loss))
        self._predicted += batch.targets.size
        progress = schedule.progress
        display.advance(progress, fmean(self._losses[-50:]))
        stop = StopReason.DONE if progress == 1 else StopReason.INTERRUPTED if interrupted.is_set() else None
        if (stop or schedule.should_evaluate()) and not self._evaluate(display, is_last=bool(stop)):
            return StopReason.DIVERGED
        return stop or (StopReason.OVERFITTED if self._best.should_stop_early else None)

    def _evaluate(self, display: Display, *, is_last: bool) -> bool:
        """Score the held-out text, and save the model if it is the best. False if it has diverged."""
        schedule = self._schedule
        began, progress = schedule.seconds, schedule.progress
        model = replace(self._best.model, network=self._trainer.network())
        score = model.score(self._plan.held_out)
        if not score.bits_per_char < _DIVERGED:
            return False
        checkpoint = Checkpoint(
            seconds=self._earlier.seconds + began,
            steps=self._earlier.steps + schedule.steps,
            epochs=self._earlier.epochs + self._predicted / len(self._plan.ids),
            training_bits=fmean(self._losses),
            held_out_bits=score.bits_per_char,
            perplexity=score.perplexity,
        )
        self.saved = self._best.after(model.network, checkpoint, progress, self._trainer.optimiser_state)
        if self.saved.is_latest and not is_last:
            self.saved = self.saved.save(self._path, running=True)
        if is_last or schedule.may_pick_best:
            self._best = self.saved
            self._losses.clear()
        display.checkpoint(checkpoint, model.sample(length=70, seed=schedule.steps, invent_words=True)[0])
        schedule.evaluated(began)
        return True


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM wait for the end of a step, so that the work is saved."""
    interrupted = threading.Event()
    before = {
        each: signal.signal(each, lambda *_: interrupted.set()) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield interrupted
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
