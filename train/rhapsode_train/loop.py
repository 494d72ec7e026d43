"""The one training loop: learn, look at the held-out text, keep the best."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from rhapsode import modelfile
from rhapsode.arrays import Array
from rhapsode.model import Model
from rhapsode.record import Checkpoint
from rhapsode_train.batches import Batch
from rhapsode_train.display import Display
from rhapsode_train.pacing import Pacer

if TYPE_CHECKING:
    from rhapsode_train.nets.learner import Learner

_PATIENCE, _WORSE = (
    3,
    1.02,
)  # So many looks in a row, each so much worse than the best, and the loss has turned.
_HOPELESS = 100  # Bits a character. Guessing blindly among all of Unicode costs 20.


class Ending(Enum):
    DONE = auto()
    TURNED = auto()
    INTERRUPTED = auto()
    DIVERGED = auto()


@dataclass
class Keeper:
    """Holds the best model so far, and sees that the file holds it too."""

    path: Path
    model: Model
    keep_last: bool
    optimiser: dict[str, Array] = field(default_factory=dict)
    best: float = math.inf  # Held-out bits a character.
    improved: bool = False
    # A resumed run is worse than the stored model until its rate has fallen, so it is judged by its own best.
    own_best: float = math.inf
    worse: int = 0  # Looks in a row.

    @property
    def has_turned(self) -> bool:
        return self.worse >= _PATIENCE and not self.keep_last

    def consider(self, model: Model, checkpoint: Checkpoint, progress: float, learner: "Learner") -> None:
        training = replace(self.model.training, history=[*self.model.training.history, checkpoint])
        self.model = replace(self.model, training=training)
        self.worse = self.worse + 1 if checkpoint.held_out_bits > self.own_best * _WORSE else 0
        self.own_best = min(self.own_best, checkpoint.held_out_bits)
        if self.keep_last or checkpoint.held_out_bits < self.best:
            self.best, self.optimiser = checkpoint.held_out_bits, learner.optimiser_state()
            self.improved = True
            training = replace(training, progress=progress, kept=len(training.history) - 1)
            self.model = replace(model, training=training)
            self.save(running=True)

    def save(self, *, running: bool) -> None:
        if math.isfinite(self.best):
            self.model = replace(self.model, training=replace(self.model.training, running=running))
            modelfile.write(self.path, self.model, self.optimiser)


@dataclass
class Run:
    learner: "Learner"
    batches: Iterator[Batch]
    held_out: list[str]
    keeper: Keeper
    pacer: Pacer
    rate: Callable[[], float]
    tokens: int  # In the training text.
    bits_a_nat: float  # Turns nats a token into bits a character.

    def __post_init__(self) -> None:
        stored = self.keeper.model.training
        self._earlier = Checkpoint(0, 0, 0, 0, 0, 0)
        if stored.history:  # Steps go on from the weights that were kept, and time from the last look.
            self._earlier = replace(stored.checkpoint, seconds=stored.history[-1].seconds)
        self._losses: list[float] = []  # Since the last look.
        self._predicted = 0

    def until_done(self, display: Display) -> Ending:
        with _interruption() as interrupted:
            ending = None
            while ending is None:
                ending = self._step(display, interrupted)
            self.keeper.save(running=False)
        return ending

    def _step(self, display: Display, interrupted: threading.Event) -> Ending | None:
        batch = next(self.batches)
        loss = self.learner.learn(batch, self.rate())
        if not math.isfinite(loss):
            return Ending.DIVERGED
        self.pacer.stepped()
        self._losses.append(loss * self.bits_a_nat)
        self._predicted += batch.targets.size
        recent = self._losses[-50:]
        display.advance(progress := self.pacer.progress, sum(recent) / len(recent))
        ending = Ending.DONE if progress == 1 else Ending.INTERRUPTED if interrupted.is_set() else None
        if (ending or self.pacer.should_look()) and not self._look(display):
            return Ending.DIVERGED
        return ending or (Ending.TURNED if self.keeper.has_turned else None)

    def _look(self, display: Display) -> bool:
        """Score the held-out text and keep the model if it is the best. False if it is no longer numbers."""
        began, progress = self.pacer.seconds, self.pacer.progress
        model = replace(self.keeper.model, network=self.learner.network())
        score = model.score(self.held_out)
        if not score.bits_per_char < _HOPELESS:
            return False
        checkpoint = Checkpoint(
            seconds=self._earlier.seconds + began,
            steps=self._earlier.steps + self.pacer.steps,
            epochs=self._earlier.epochs + self._predicted / self.tokens,
            training_bits=sum(self._losses) / len(self._losses),
            held_out_bits=score.bits_per_char,
            perplexity=score.perplexity,
        )
        self._losses.clear()
        self.keeper.consider(model, checkpoint, progress, self.learner)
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
