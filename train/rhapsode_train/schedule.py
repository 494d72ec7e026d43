"""How far a run has come, and what follows from that: its learning rate, and when to evaluate and to stop."""

from collections.abc import Callable

_FIRST_EVALUATION, _LONGEST_UNSAVED = 120.0, 720.0  # Seconds, divided by the number of evaluations.
_TRAINING_TO_EVALUATING = 40  # The least ratio of their times.


class Schedule:
    """A run ends when its time or its steps run out, and its rate falls to zero just then.

    If it is `repeatable`, the clock has no say in which model comes out. `seconds` may be infinite.
    """

    def __init__(
        self,
        seconds: float,
        steps: int,
        clock: Callable[[], float],
        *,
        evaluations: int = 12,
        repeatable: bool = False,
    ) -> None:
        self._most_seconds = seconds
        self._most_steps = steps
        self._evaluations = evaluations
        self._repeatable = repeatable
        self._clock = clock
        self._started = self._evaluated = clock()
        self._compiled = 0.0  # Seconds to the end of the first step, which count but teach nothing.
        self._evaluation_cost = 0.0  # Seconds.
        self._evaluation_progress = 0.0
        self._evaluation_steps = 0
        self.steps = 0

    @property
    def seconds(self) -> float:
        return self._clock() - self._started

    @property
    def progress(self) -> float:
        if not self.steps:
            return 0.0
        left = self._most_seconds - self._compiled
        by_time = (self.seconds - self._compiled) / left if left > 0 else 1.0
        return min(1.0, max(by_time, self.steps / self._most_steps))

    def stepped(self) -> None:
        self._compiled = self._compiled or self.seconds
        self.steps += 1

    def rate(self, peak: float, warmup: int) -> float:
        progress = self.progress
        # In a very short run, the warm-up is over after a fifth of it.
        return peak * min(1 - progress, max((self.steps + 1) / max(warmup, 1), 5 * progress))

    def should_evaluate(self) -> bool:
        if self.progress > 0.95:
            return False  # The last evaluation is near.
        waited = self._clock() - self._evaluated
        if self._is_due_by_steps():
            return True  # A small corpus can be overfitted in moments.
        if (
            not self._evaluation_cost
            and waited > _FIRST_EVALUATION / self._evaluations
            and self.progress < 0.5
        ):
            return True
        due = (
            self.progress - self._evaluation_progress >= 1 / self._evaluations
            or waited > _LONGEST_UNSAVED / self._evaluations
        )
        return due and waited > _TRAINING_TO_EVALUATING * self._evaluation_cost

    @property
    def may_pick_best(self) -> bool:
        """With --seed, a timed evaluation saves a recovery file but never picks the best model."""
        return not self._repeatable or self._is_due_by_steps()

    def evaluated(self, since: float) -> None:
        """An evaluation that began at `since`, in this run's `seconds`, is over."""
        self._evaluation_cost = self.seconds - since
        self._evaluated = self._clock()
        if self.may_pick_best:
            self._evaluation_progress = self.progress
            self._evaluation_steps = self.steps

    def _is_due_by_steps(self) -> bool:
        return self.steps - self._evaluation_steps >= self._most_steps / self._evaluations
