"""How far a run has come, and what follows from that: its learning rate, and when to stop and look."""

from collections.abc import Callable
from dataclasses import dataclass

_FIRST_LOOK, _LONGEST_UNSAVED = 10.0, 60.0  # Seconds.
_LOOKS = 12  # In a whole run, if they are cheap enough.
_WORK_TO_LOOK = 40  # A look may take one part in this many of the time.


@dataclass(frozen=True)
class Budget:
    seconds: float  # May be infinite.
    steps: int
    repeatable: bool = False  # The clock must have no say in which model comes out.


class Pacer:
    """A run ends when its time or its steps run out, and its rate falls to zero just then."""

    def __init__(self, budget: Budget, clock: Callable[[], float]) -> None:
        self._budget, self._clock = budget, clock
        self._started = self._looked = clock()
        self._compiled = 0.0  # Seconds to the end of the first step, which count but teach nothing.
        self._look_cost, self._look_progress, self._look_steps = 0.0, 0.0, 0
        self.steps = 0

    @property
    def seconds(self) -> float:
        return self._clock() - self._started

    @property
    def progress(self) -> float:
        if not self.steps:
            return 0.0
        left = self._budget.seconds - self._compiled
        by_time = (self.seconds - self._compiled) / left if left > 0 else 1.0
        return min(1.0, max(by_time, self.steps / self._budget.steps))

    def stepped(self) -> None:
        self._compiled = self._compiled or self.seconds
        self.steps += 1

    def rate(self, peak: float, warmup: int) -> float:
        progress = self.progress
        # In a very short run, the warm-up is over after a fifth of it.
        return peak * min(1 - progress, max((self.steps + 1) / max(warmup, 1), 5 * progress))

    def should_look(self) -> bool:
        if self.progress > 0.95:
            return False  # The last look is near.
        waited = self._clock() - self._looked
        if self._is_due_by_steps():
            return True  # A small corpus can be overlearnt in moments.
        if not self._look_cost and waited > _FIRST_LOOK and self.progress < 0.5:
            return True
        due = self.progress - self._look_progress >= 1 / _LOOKS or waited > _LONGEST_UNSAVED
        return due and waited > _WORK_TO_LOOK * self._look_cost

    @property
    def look_counts(self) -> bool:
        """Whether a look made now may choose the model, and put off the next look."""
        return not self._budget.repeatable or self._is_due_by_steps()

    def looked(self, since: float) -> None:
        """A look that began at `since`, on this run's own count of seconds, is over."""
        self._look_cost, self._looked = self.seconds - since, self._clock()
        if self.look_counts:
            self._look_progress, self._look_steps = self.progress, self.steps

    def _is_due_by_steps(self) -> bool:
        return self.steps - self._look_steps >= self._budget.steps / _LOOKS
