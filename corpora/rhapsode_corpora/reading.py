"""Sources to a corpus: every file goes to its reader, and every document through one cleaning path."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from rhapsode.errors import CorpusError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.lyrics import clean_lyrics
from rhapsode_corpora.cleaning.posts import clean_post
from rhapsode_corpora.documents import Corpus, Document, Tally
from rhapsode_corpora.files.decoding import TERMINAL_CODE
from rhapsode_corpora.files.file import printable
from rhapsode_corpora.files.walking import in_folder, on_disk
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.detect import Reader
from rhapsode_corpora.sources import builtin

_DEFAULTS = ReadOptions()


def read(sources: Sequence[str | Path], options: ReadOptions = _DEFAULTS) -> Corpus:
    """Read files, folders and built-in names. Raises CorpusError rather than return nothing."""
    if not sources:
        raise UsageError(f"No corpus was given. Name a file, a folder, or one of: {builtin.LISTED}.")
    tally = Tally()
    reader = Reader(options, tally)
    found = (document for source in sources for document in _documents(source, reader))
    documents = _kept(found, options, tally)
    if (options.column or options.where) and not tally.columns:
        raise UsageError("--column and --where choose from a table, and none was read. Leave them out.")
    if not documents:
        why = "; ".join(line[0].lower() + line[1:] for line in tally.lines()) or "it is empty"
        names = printable(", ".join(map(str, sources)))
        raise CorpusError(f"{names} has no usable text ({why}). Check the source and the options.")
    return Corpus(documents, tally)


def _documents(source: str | Path, reader: Reader) -> Iterator[Document]:
    path = Path(source)
    if str(source) in builtin.NAMES and not path.exists():
        return builtin.documents(str(source), reader)
    if not str(source) or not path.exists():
        name = printable(str(source))
        raise CorpusError(f"'{name}' does not exist. Name a file, a folder, or one of: {builtin.LISTED}.")
    return reader.folder(path, in_folder(path)) if path.is_dir() else reader.file(on_disk(path))


def _kept(documents: Iterable[Document], options: ReadOptions, tally: Tally) -> list[Document]:
    kept: dict[str, Document] = {}
    for raw in documents:
        if raw.date and not options.includes(raw.date):
            tally.left_out["outside --since and --until"] += 1
            continue
        document = _cleaned(raw, options)
        if not document.text:
            tally.left_out["empty"] += 1
        elif kept.setdefault(document.text, document) is not document:
            tally.left_out["exact duplicates"] += 1
    return list(kept.values())


def _cleaned(document: Document, options: ReadOptions) -> Document:
    kind = options.kind or document.kind
    text = normalise(TERMINAL_CODE.sub("", document.text))  # Or a model would learn "[32m".
    if "posts" in (kind, document.kind):  # Other people's names go even when posts are read as verse.
        text = clean_post(text)
    if kind == "lyrics":
        text = clean_lyrics(text)
    return Document(text.strip(), kind, _label(document.author), _label(document.title), document.date)


@lru_cache(maxsize=1000)  # An author has many documents.
def _label(text: str) -> str:
    return " ".join(normalise(text).split())
