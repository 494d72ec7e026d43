"""The progress bar, on standard error. In a log file it leaves one line for each checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from rhapsode.record import Checkpoint


class Display:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._task = progress, progress.add_task("compiling", total=1)

    def advance(self, progress: float, bits: float) -> None:
        self._progress.update(self._task, completed=progress, description=f"loss {bits:.3f} bits a character")

    def checkpoint(self, checkpoint: Checkpoint, sample: str) -> None:
        minutes, seconds = divmod(round(checkpoint.seconds), 60)
        figures = (
            f"{minutes}:{seconds:02}  epoch {checkpoint.epochs:.2f}  held-out {checkpoint.held_out_bits:.3f}"
        )
        self._progress.console.out(f"{figures}  {' '.join(sample.split())}", highlight=False)


@contextmanager
def display() -> Iterator[Display]:
    console = Console(stderr=True)
    columns = TimeElapsedColumn(), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        yield Display(bar)
