"""Files that hold several tables: a workbook's sheets, or a database's tables."""

from collections.abc import Callable, Iterator

from rhapsode_corpora import privacy
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File


def read_sheets(
    file: File, names: list[str], read: Callable[[str], Iterator[Document]], tally: Tally
) -> Iterator[Document]:
    """Every sheet or table that has text. Raises the first refusal when none has."""
    refusals = []
    for name in names:
        try:
            if what := privacy.private_content(name):
                raise privacy.Private(str(file), what)
            yield from read(name)
        except Unreadable as refusal:
            refusals.append(refusal)
    if refusals and len(refusals) == len(names):
        raise min(refusals, key=lambda refusal: "empty" in refusal.fault)  # The first that is not blank.
    tally.unwanted["sheets and tables with no text to learn"] += len(refusals)
