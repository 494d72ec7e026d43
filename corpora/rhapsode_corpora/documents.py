"""Documents, a corpus of them, and the count of what was left out."""

import datetime
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from rhapsode.errors import CorpusError

Kind = Literal["prose", "verse", "lyrics", "posts"]


@dataclass(frozen=True, slots=True)
class Document:
    """A post, a song, a poem or a whole book. A model learns `text` and nothing else."""

    text: str
    kind: Kind = "prose"
    author: str = ""
    title: str = ""
    date: datetime.date | None = None


class Unreadable(CorpusError):
    """A file with nothing to learn: refused when it is named, skipped and counted inside a folder."""

    def __init__(self, name: str, fault: str, fix: str) -> None:
        super().__init__(f"{name} {fault}. {fix}")
        self.fault = fault


@dataclass
class Tally:
    """What the readers did on the way, for the summary."""

    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    skipped: dict[str, list[str]] = field(default_factory=dict)  # files' names, by fault
    columns: set[str] = field(default_factory=set)  # of tables, those that held the text

    def skip(self, name: str, fault: str) -> None:
        self.skipped.setdefault(fault, []).append(name)

    def lines(self) -> list[str]:
        lines = [f"Left out, {reason}: {count:,}" for reason, count in self.left_out.most_common() if count]
        for fault, names in self.skipped.items():
            which = f"{len(names):,} files such as {names[0]}" if len(names) > 1 else names[0]
            lines.append(f"Skipped {which}, which {fault}")
        return lines


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    tally: Tally = field(default_factory=Tally)

    @property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents]

    @property
    def kind(self) -> Kind:
        """The kind of most of the text, which is what a model of it will mostly write."""
        return self._sizes().most_common(1)[0][0]

    def summary(self) -> list[str]:
        """What was kept, and what was left out and why."""
        counts = Counter(document.kind for document in self.documents)
        lines = [
            f"Kept {counted(counts[kind], 'document')} of {kind}, {counted(size, 'character')}."
            for kind, size in self._sizes().most_common()
        ]
        if self.tally.columns:
            lines.append(f"Text column: {', '.join(sorted(self.tally.columns))}")
        return lines + self.tally.lines()

    def _sizes(self) -> Counter[Kind]:
        sizes: Counter[Kind] = Counter()
        for document in self.documents:
            sizes[document.kind] += len(document.text)
        return sizes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
