"""How a kind of secret is described and searched for.

Every document of a corpus is searched, so the patterns run only on the lines that hold a cheap hint.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple


class Kind(StrEnum):
    """In words that follow "it holds"."""

    LINK = "a link"
    EMAIL = "an e-mail address"
    KEY = "a key or token"
    PASSWORD = "a password"
    ACCOUNT = "an account number"
    CARD = "a card number"
    IDENTITY = "an identity number"
    PHONE = "a phone number"
    ADDRESS = "a street address"


class Secret(NamedTuple):
    start: int
    end: int
    kind: Kind


@dataclass
class Rule:
    """The secret is the pattern's group `secret` if it has one, else the whole match."""

    kind: Kind
    pattern: str | re.Pattern[str]
    confirm: Callable[[str], bool] = bool

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)  # Not at import, since most runs need few of them.

    def find(self, text: str, start: int, end: int) -> Iterator[Secret]:
        group = self._compiled.groupindex.get("secret", 0)
        for found in self._compiled.finditer(text, start, end):
            if self.confirm(found[group]):
                yield Secret(*found.span(group), self.kind)


@dataclass
class Group:
    """Rules that are tried where the lowered text has one of `words` or matches `hint`."""

    rules: list[Rule]
    words: tuple[str, ...] = ()
    hint: re.Pattern[str] | None = None  # Fast only if it opens with one character or a set of them.
    lines: int = 1  # How many lines a secret may take, from its hint's on.

    def find(self, text: str, lowered: str) -> list[Secret]:
        starts = {start for word in self.words if word in lowered for start in _lines_with(word, lowered)}
        if self.hint and self.hint.search(lowered):
            starts.update(_lines_with(self.hint, lowered))
        found: list[Secret] = []
        for start, end in self._windows(text, starts) if starts else ():
            found += (secret for rule in self.rules for secret in rule.find(text, start, end))
        return found

    def _windows(self, text: str, starts: set[int]) -> list[tuple[int, int]]:
        """Those that touch are joined, so that no line is searched twice."""
        windows: list[tuple[int, int]] = []
        for start in sorted(starts):
            end = start
            for _ in range(self.lines):
                end = text.find("\n", end) + 1 or len(text)
            joins = windows and start <= windows[-1][1]
            windows.append((windows.pop()[0] if joins else start, end))
        return windows


def _lines_with(hint: str | re.Pattern[str], text: str) -> Iterator[int]:
    """Where each line that holds the hint starts."""
    position = 0
    while True:
        if isinstance(hint, str):
            at = text.find(hint, position)
        else:
            at = found.start() if (found := hint.search(text, position)) else -1
        if at < 0:
            return
        yield text.rfind("\n", 0, at) + 1
        position = text.find("\n", at) + 1 or len(text)
