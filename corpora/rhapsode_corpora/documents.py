"""Documents, a corpus of them, and the count of what was left out."""

import datetime
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from rhapsode.errors import CorpusError

TextKind = Literal["prose", "verse", "lyrics", "posts"]
Kind = Literal[TextKind, "chat"]  # Messages are posts that were never public.

_NAMED_PLACES = 5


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
        self.fix = fix


@dataclass
class Tally:
    """What the readers did on the way, for the summary."""

    left_out: Counter[str] = field(default_factory=Counter)  # documents, by reason
    unwanted: Counter[str] = field(default_factory=Counter)  # as `left_out`, but asked for or no loss
    skipped: dict[str, list[str]] = field(default_factory=dict)  # files' names, by fault
    damaged: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # places, by file and fault
    lost_size: int = 0  # characters or bytes that may have been text, besides those of `left_out`
    columns: set[str] = field(default_factory=set)  # of tables, those that held the text
    people: set[str] = field(default_factory=set)  # everyone whom a chat lists, even if silent
    warnings: list[str] = field(default_factory=list)

    def skip(self, name: str, fault: str, size: int = 0, fix: str = "") -> None:
        """`fix` is told only for a chat. For any other file it is plain from the fault."""
        self.skipped.setdefault(f"{fault}. {fix}".rstrip(".") if "--speaker" in fix else fault, []).append(
            name
        )
        self.lost_size += size

    def note_damage(self, name: str, place: str, fault: str, size: int) -> None:
        """A part of a file that could not be read, such as "line 12"."""
        self.damaged.setdefault((name, fault), []).append(place)
        self.lost_size += size

    def lines(self) -> list[str]:
        reasons = (self.left_out + self.unwanted).most_common()
        lines = [f"Left out, {reason}: {count:,}" for reason, count in reasons]
        for (name, fault), places in self.damaged.items():
            more = f" and {len(places) - _NAMED_PLACES:,} more" if len(places) > _NAMED_PLACES else ""
            lines.append(f"Left out of {name}, {fault}: {', '.join(places[:_NAMED_PLACES])}{more}")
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
        """The kind of most of the text. Any chat makes it "chat", since a model may repeat any of it."""
        sizes = self._sizes()
        return "chat" if "chat" in sizes else sizes.most_common(1)[0][0]

    def summary(self) -> list[str]:
        """What was kept, and what was left out and why."""
        counts = Counter(document.kind for document in self.documents)
        lines = [
            f"Kept {counted(counts[kind], 'document')} of {kind}, {counted(size, 'character')}."
            for kind, size in self._sizes().most_common()
        ]
        if self.tally.columns:
            lines.append(f"Text column: {', '.join(sorted(self.tally.columns))}")
        return lines + self.tally.lines() + self.tally.warnings

    def _sizes(self) -> Counter[Kind]:
        sizes: Counter[Kind] = Counter()
        for document in self.documents:
            sizes[document.kind] += len(document.text)
        return sizes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
