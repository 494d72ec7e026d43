"""A bot's prompts: the words that its posts open with, each in turn."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from rhapsode.errors import SetupError
from rhapsode_bot.files.text import read_text

LONGEST_PROMPT = 1000  # Characters.
_MOST_BYTES = 1_000_000
_FIELD = re.compile(r"\{(\w+)(?::([^{}]*))?\}")
# For strftime. The day is put in first, as its "%d" has a leading zero.
_FORMATS = {"weekday": "%A", "date": "{day} %B %Y", "day": "{day}", "month": "%B", "year": "%Y"}


@dataclass(frozen=True)
class Prompts:
    lines: tuple[str, ...] = ()
    file: Path | None = None  # Where the lines came from, if not from the config.

    def __post_init__(self) -> None:
        for line in self.lines:
            if len(line) > LONGEST_PROMPT:
                raise SetupError(f"one has {len(line):,} characters. Give the first words of a post.")
            for field in _FIELD.finditer(line):
                if field[1] not in _FORMATS:
                    known = ", ".join(f"{{{name}}}" for name in _FORMATS)
                    raise SetupError(f"{field[0]} stands for nothing. Choose from: {known}.")

    @classmethod
    def read(cls, file: Path) -> Self:
        if not file.is_file():
            raise SetupError(f'there is no file {file}. Name one, or give a list like ["Blessed is"].')
        if file.stat().st_size > _MOST_BYTES:
            raise SetupError(f"{file} is over 1 MB. Name a file that has one short prompt a line.")
        lines = tuple(filter(None, map(str.strip, read_text(file).split("\n"))))
        if not lines:
            raise SetupError(f"{file} is empty. Write one prompt a line.")
        return cls(lines, file)

    def at(self, turn: int, today: datetime) -> str:
        """The prompt of this turn, with the date filled in. Empty if there are none."""

        def fill(field: re.Match[str]) -> str:
            return today.strftime(field[2] or _FORMATS[field[1]].format(day=today.day))

        return _FIELD.sub(fill, self.lines[turn % len(self.lines)]) if self.lines else ""
