"""The one training loop: learn, look at the held-out text, keep the best."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from enum import Enum, auto
from statistics import fmean
from typing import TYPE_CHECKING

from rhapsode.arrays import Ids
from rhapsode.record import Checkpoint
from rhapsode_train.batches import Batch
from rhapsode_train.display import Display
from rhapsode_train.keeper import Keeper
from rhapsode_train.pacing import Pacer

if TYPE_CHECKING:
    from rhapsode_train.nets.learner import Learner

_HOPELESS = 100  # Bits a character. Guessing blindly among all of Unicode costs 20.


class Ending(Enum):
    DONE = auto()
    TURNED = auto()
    INTERRUPTED = auto()
    DIVERGED = auto()


@dataclass(frozen=True)
class Text:
    """The corpus as the loop needs it."""

    ids: Ids  # What is learnt.
    characters: int  # That those tokens spell.
    held_out: list[str]

    def bits_a_character(self, nats_a_token: float) -> float:
        return nats_a_token * len(self.ids) / self.characters / math.log(2)


@dataclass
class Run:
    learner: "Learner"
    batches: Iterator[Batch]
    text: Text
    keeper: Keeper
    pacer: Pacer
    rate: Callable[[], float]

    def __post_init__(self) -> None:
        stored = self.keeper.model.training
        self._earlier = Checkpoint(0, 0, 0, 0, 0, 0)
        if stored.history:  # Steps go on from the weights that were kept, and time from the last look.
            self._earlier = replace(stored.checkpoint, seconds=stored.history[-1].seconds)
        self._losses: list[float] = []  # Since the last look.
        self._predicted = 0
        self._counted = self.keeper  # As the last look that counts left it.

    def until_done(self, display: Display) -> Ending:
        with _interruption() as interrupted:
            ending = None
            try:
                while ending is None:
                    ending = self._step(display, interrupted)
            finally:  # Also after an error, or a daemon would wait for ever for the run to finish.
                self.keeper.save(running=False)
        return ending

    def _step(self, display: Display, interrupted: threading.Event) -> Ending | None:
        batch = next(self.batches)
        loss = self.learner.learn(batch, self.rate())
        if not math.isfinite(loss):
            return Ending.DIVERGED
        self.pacer.stepped()
        self._losses.append(self.text.bits_a_character(loss))
        self._predicted += batch.targets.size
        progress = self.pacer.progress
        display.advance(progress, fmean(self._losses[-50:]))
        ending = Ending.DONE if progress == 1 else Ending.INTERRUPTED if interrupted.is_set() else None
        if (ending or self.pacer.should_look()) and not self._look(display, is_last=bool(ending)):
            return Ending.DIVERGED
        return ending or (Ending.TURNED if self._counted.has_turned else None)

    def _look(self, display: Display, *, is_last: bool) -> bool:
        """Score the held-out text and keep the model if it is the best. False if it is no longer numbers."""
        began, progress = self.pacer.seconds, self.pacer.progress
        model = replace(self.keeper.model, network=self.learner.network())
        score = model.score(self.text.held_out)
        if not score.bits_per_char < _HOPELESS:
            return False
        checkpoint = Checkpoint(
            seconds=self._earlier.seconds + began,
            steps=self._earlier.steps + self.pacer.steps,
            epochs=self._earlier.epochs + self._predicted / len(self.text.ids),
            training_bits=fmean(self._losses),
            held_out_bits=score.bits_per_char,
            perplexity=score.perplexity,
        )
        # A look that does not count only guards against a crash. The next goes on as if it had not been.
        self.keeper = copy(self._counted)
        self.keeper.consider(model, checkpoint, progress, self.learner.optimiser_state)
        if is_last or self.pacer.look_counts:
            self._counted = self.keeper
            self._losses.clear()
        display.checkpoint(checkpoint, model.sample(length=70, seed=self.pacer.steps, invent_words=True)[0])
        self.pacer.looked(began)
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
