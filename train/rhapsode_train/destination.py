"""Where a run writes, so that a model is replaced only by one that is finished and no worse."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rhapsode.errors import UsageError


@dataclass(frozen=True)
class Destination:
    path: Path
    beside: Path  # For a model that is to replace it.
    replaces: bool  # A model is there already, and a daemon may be posting from it.
    resumed: Path  # What --resume takes up.

    @classmethod
    def of(cls, path: Path) -> Self:
        beside = path.with_name(f"{path.stem}.next.h5")
        return cls(path, beside, path.exists(), beside if beside.exists() else path)

    @property
    def checkpoints(self) -> Path:
        """What is written during the run."""
        return self.beside if self.replaces else self.path

    def prepare(self) -> None:
        folder = self.path.parent
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(
                f"A model cannot be written in {folder}: {error.strerror}. Choose another."
            ) from None

    def reject(self) -> Path:
        """Put the new model where --resume will not take it up."""
        return self.beside.replace(self.path.with_name(f"{self.path.stem}.rejected.h5"))

    def finish(self) -> None:
        self.checkpoints.replace(self.path)
        self.beside.unlink(missing_ok=True)
