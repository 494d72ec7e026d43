"""Sources to a corpus: every file goes to its reader, and every document through one cleaning path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from rhapsode.errors import CorpusError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.gaps import closed
from rhapsode_corpora.cleaning.lyrics import clean_lyrics
from rhapsode_corpora.cleaning.markup import without_footnote_marks, without_markup
from rhapsode_corpora.cleaning.posts import clean_post, clean_text
from rhapsode_corpora.cleaning.words import holds_any, name_remover
from rhapsode_corpora.documents import Corpus, Document, Kind, Tally
from rhapsode_corpora.files.decoding import TERMINAL_CODE
from rhapsode_corpora.files.file import printable
from rhapsode_corpora.files.walking import in_folder, on_disk
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import speakers
from rhapsode_corpora.readers.detect import Reader
from rhapsode_corpora.sources import builtin

_DEFAULTS = ReadOptions()
_EXCLUDED = "documents with a word of --exclude"


def read(sources: Sequence[str | Path], options: ReadOptions = _DEFAULTS) -> Corpus:
    """Read files, folders and built-in names. Raises CorpusError rather than return nothing."""
    if not sources:
        where = " before --exclude" if options.exclude else ""
        raise UsageError(f"No corpus was given. Name{where} a file, a folder, or one of: {builtin.LISTED}.")
    tally = Tally()
    kept: dict[str, Document] = {}
    messages: list[Document] = []
    for source in sources:
        _read_source(source, Reader(options, tally), kept, messages)
    names = printable(", ".join(map(str, sources)))
    if options.speaker is not None:
        speaker = speakers.chosen(names, options.speaker, messages)
        own = [message for message in messages if message.author == speaker]
        tally.unwanted["other people's messages"] += len(messages) - len(own)
        others = (tally.people | {message.author for message in messages}) - {speaker}
        read_size, kept_size, _ = _keep(own, kept, options, tally, name_remover(others))
        _warn_of_loss(f"what {speaker} wrote", kept_size, read_size - kept_size, tally)
    if (options.column or options.where) and not tally.columns:
        raise UsageError("--column and --where choose from a table, and none was read. Leave them out.")
    if not kept:
        why = "; ".join(line[0].lower() + line[1:] for line in tally.lines()) or "it is empty"
        fix = "Check the source and the options."
        if tally.unwanted[_EXCLUDED] == 1:
            fix = "With --kind posts, each line of plain text is a document of its own."
        raise CorpusError(f"{names} has no usable text ({why}). {fix}")
    return Corpus(list(kept.values()), tally)


def _read_source(
    source: str | Path, reader: Reader, kept: dict[str, Document], messages: list[Document]
) -> None:
    """Adds to `kept`, but for a chat's `messages`, which wait until every speaker is known."""
    name = printable(str(source))
    tally = reader.tally
    left_out_before = tally.left_out.total()
    lost_before = tally.lost_size
    chat: list[Document] = []

    def public() -> Iterator[Document]:
        for document in _documents(source, reader):
            if document.kind == "chat":
                chat.append(document)
            else:
                yield document

    read_size, kept_size, count = _keep(public(), kept, reader.options, tally)
    if chat and reader.options.speaker is None:
        if not count:
            raise CorpusError(f"{name} is a private chat. {speakers.advice(chat)}")
        size = sum(len(message.text) for message in chat)
        tally.skip(f"a chat in {name}", "is private", size, speakers.advice(chat))
    elif chat:
        messages += chat
        size = sum(len(message.text) for message in chat)
        read_size, kept_size, count = read_size + size, kept_size + size, count + len(chat)
    # What a reader left out is taken to be as long as what it let through.
    unread = (tally.left_out.total() - left_out_before) * read_size // max(count, 1)
    _warn_of_loss(name, kept_size, read_size - kept_size + unread + tally.lost_size - lost_before, tally)


def _warn_of_loss(name: str, kept: int, lost: int, tally: Tally) -> None:
    if lost > kept or not kept:
        share = f"most of {name} was left out (about {lost / (lost + kept):.0%})" if kept else ""
        fault = share or f"nothing of {name} was kept"
        tally.warnings.append(
            f"Warning: {fault}. See the reasons above, and check with `rhapsode corpus text`."
        )


def _documents(source: str | Path, reader: Reader) -> Iterator[Document]:
    path = Path(source)
    if str(source) in builtin.NAMES and not path.exists():
        return builtin.documents(str(source), reader)
    if not str(source) or not path.exists():
        name = printable(str(source))
        raise CorpusError(f"'{name}' does not exist. Name a file, a folder, or one of: {builtin.LISTED}.")
    return reader.folder(path, in_folder(path)) if path.is_dir() else reader.file(on_disk(path))


def _keep(
    documents: Iterable[Document],
    kept: dict[str, Document],
    options: ReadOptions,
    tally: Tally,
    remove_names: Callable[[str], str] | None = None,
) -> tuple[int, int, int]:
    """Cleans documents into `kept`. Returns the wanted ones' size before and after that, and their number."""
    is_excluded = holds_any(options.exclude) if options.exclude else None
    read_size = kept_size = count = 0
    for raw in documents:
        if raw.date and not options.includes(raw.date):
            tally.unwanted["outside --since and --until"] += 1
            continue
        # Terminal codes go first, or `normalise` would take the escape and leave "[32m".
        text = normalise(without_markup(TERMINAL_CODE.sub("", raw.text)))
        if is_excluded and is_excluded(text):
            tally.unwanted[_EXCLUDED] += 1
            continue
        kind = raw.kind if raw.kind == "chat" else options.kind or raw.kind
        clean = _cleaned(text, raw.kind, kind)
        if remove_names:
            clean = closed(remove_names(clean)).strip()
        read_size += len(text)
        kept_size += len(clean)
        count += 1
        if not clean:
            tally.unwanted["with nothing left once cleaned" if text.strip() else "empty"] += 1
        elif clean in kept:
            tally.unwanted["exact duplicates"] += 1
        else:
            kept[clean] = Document(clean, kind, _label(raw.author), _label(raw.title), raw.date)
    return read_size, kept_size, count


def _cleaned(text: str, found: Kind, wanted: Kind) -> str:
    """Posts are cleaned as posts, even when --kind wants them as verse."""
    is_post = found in ("posts", "chat") or wanted == "posts"
    text = clean_post(text) if is_post else clean_text(without_footnote_marks(text))
    return (clean_lyrics(text) if wanted == "lyrics" else text).strip()


@lru_cache(maxsize=1000)  # An author has many documents.
def _label(text: str) -> str:
    return " ".join(normalise(text).split())
