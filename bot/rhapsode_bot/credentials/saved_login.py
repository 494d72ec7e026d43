"""Keeps a login between runs, for a service that rations them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rhapsode_bot.credentials.file import write_private


@dataclass(frozen=True)
class SavedLogin:
    path: Path

    def read(self) -> str:
        """Empty when there is none to be had."""
        try:
            return self.path.read_text(encoding="utf-8", errors="replace")
        except OSError:
            return ""

    def write(self, login: str) -> None:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        (self.path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        write_private(self.path, login)

    def forget(self) -> None:
        with suppress(OSError):
            self.path.unlink()
