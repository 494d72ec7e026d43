"""Files that hold several tables: a workbook's sheets, or a database's tables."""

from collections.abc import Callable, Iterator

from rhapsode_corpora import privacy
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File, printable


def read_sheets(
    file: File,
    names: list[str],
    read: Callable[[str], Iterator[Document]],
    tally: Tally,
    size_of: Callable[[str], int] = lambda _: 0,
) -> Iterator[Document]:
    """Every sheet or table that has text. Raises the first refusal when none has."""
    refusals: dict[str, Unreadable] = {}
    for name in names:
        try:
            if what := privacy.private_content(name):
                raise privacy.Private(str(file), what)
            yield from read(name)
        except Unreadable as refusal:
            refusals[name] = refusal
    if refusals and len(refusals) == len(names):
        # The first that is not blank.
        raise min(refusals.values(), key=lambda refusal: "empty" in refusal.fault)
    for name, each in refusals.items():
        if "empty" not in each.fault:
            tally.skip(f"{printable(name)} in {file}", each.fault, size_of(name))
