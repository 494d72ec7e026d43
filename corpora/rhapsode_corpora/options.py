"""The options of every command that reads a corpus."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from cyclopts import Parameter

from rhapsode.errors import UsageError
from rhapsode_corpora.documents import TextKind


@Parameter(name="*", group="Reading the corpus")
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a corpus. Ordinary sources need none of these.

    Parameters
    ----------
    kind
        Take the text as this kind, whatever it looks like. As posts, each line of plain text is a document.
    column
        The column of a table that holds the text.
    where
        Keep only a table's rows with COLUMN=VALUE. Repeat it for more values or more columns.
    speaker
        Learn this person's messages from a chat, and nobody else's.
    exclude
        Leave out every document that holds one of these words or names.
    since
        Leave out what is dated before this day (YYYY-MM-DD).
    until
        Leave out what is dated after this day (YYYY-MM-DD).
    circle_era
        Keep an X archive's posts of May 2022 to October 2023 although some may have been for a Circle only.
    protected
        Keep the posts of a protected X account, although only its followers could read them.
    """

    kind: TextKind | None = None
    column: str | None = None
    where: tuple[str, ...] = ()
    speaker: str | None = None
    exclude: Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=())] = ()
    since: date | None = None
    until: date | None = None
    circle_era: bool = False
    protected: bool = False

    def __post_init__(self) -> None:
        for condition in self.where:
            if "=" not in condition:
                raise UsageError(f"--where {condition} has no '='. Write it like --where artist=ABBA.")
        if not all(word.strip() for word in self.exclude):
            raise UsageError("--exclude was given an empty word. Write it like --exclude Ann Acme.")
        if self.since and self.until and self.since > self.until:
            raise UsageError(f"--since {self.since} is after --until {self.until}. Swap them.")

    @property
    def narrows_dates(self) -> bool:
        return bool(self.since or self.until)

    def includes(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)
