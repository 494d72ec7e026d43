"""Tells what a file is, and hands it to its reader. Libraries are imported as they are needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from rhapsode_corpora import privacy
from rhapsode_corpora.cleaning.markup import DELIMITER
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import MEDIA_SUFFIXES, File, printable
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers import subtitles
from rhapsode_corpora.readers.chats import exports
from rhapsode_corpora.readers.tables import cells, columns

_PACKED = re.compile(rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ|.{257}ustar[\0 ]", re.DOTALL)
_CAR = re.compile(rb".{1,2}\xa2(?:eroots|gversion)", re.DOTALL)
_JSON = re.compile(r'\{\s*"|\[\s*\{\s*"')
_HTML = re.compile(r"(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)
_GUTENBERG = re.compile(r"\*{1,3} ?(?:START OF (?:THE |THIS )?PROJECT GUTENBERG|END.THE SMALL PRINT)")
_GUTENBERG_HEADER_CHARS = 30_000
_PROJECT_FILE = re.compile(
    r"(?:readme|licen[cs]e|copying)(?:\.\w+)?|makefile"
    r"|.*\.(?:js|css|py|sh|bat|toml|ya?ml|ini|cfg|conf|env|key|service|lock|log|map)(?:\.bak|~)?"
)
_NUL_BETWEEN_SENTENCES = re.compile(r"\0(?<=[.!?…\"”]\0)(?!\0*[\r\n])")  # as `sample -0` writes them
_UNSUPPORTED_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".ppt", ".pptx", ".odp", ".mobi")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SAMPLED_DOCUMENTS = 200


@dataclass(frozen=True)
class Reader:
    options: ReadOptions
    tally: Tally

    def folder(self, root: PurePath, files: list[File]) -> Iterator[Document]:
        """The files of a folder or an archive, skipping and counting those with nothing to learn."""
        books = {file.path.parent.parent for file in files if file.path.match("META-INF/container.xml")}
        if books:
            yield from self._books(root, books, files)
            files = [file for file in files if books.isdisjoint(file.path.parents)]
        is_archive_part = privacy.archive_parts(files)
        attachments = exports.attachments([file for file in files if not is_archive_part(file)])
        for file in files:
            try:
                privacy.check_names(file, file.path.relative_to(root).parts)
                if file.suffix not in MEDIA_SUFFIXES and is_archive_part(file):
                    self.tally.skip(str(file), "is a part of an archive other than its posts")
                elif file.path in attachments:
                    self.tally.skip(str(file), "is a part of a chat's export other than its messages")
                elif _PROJECT_FILE.fullmatch(file.name) and not privacy.holds_tweets(file):
                    self.tally.skip(str(file), "is code, settings, a read-me or a licence")
                else:
                    yield from self.file(file)
            except Unreadable as error:
                if len(files) == 1 and not books:
                    raise
                may_be_text = file.suffix not in MEDIA_SUFFIXES and not isinstance(error, privacy.Private)
                self.tally.skip(str(file), error.fault, file.size * may_be_text, error.fix)

    def _books(self, root: PurePath, books: set[PurePath], files: list[File]) -> Iterator[Document]:
        from rhapsode_corpora.readers.epub import read_epub

        by_path = {file.path: file for file in files}
        for book in sorted(books):
            try:
                yield from self.split_posts(read_epub(book, by_path, self.tally))
            except Unreadable as error:
                if book == root:
                    raise
                self.tally.skip(printable(str(book)), error.fault)

    def file(self, file: File) -> Iterator[Document]:
        if file.suffix in MEDIA_SUFFIXES:
            raise Unreadable(str(file), "is a picture or other media, not text", "Give a file of text.")
        if file.suffix in _UNSUPPORTED_DOCUMENTS:
            fault = f"is a {file.suffix[1:].upper()} file, not text"
            raise Unreadable(str(file), fault, "Save its words as plain text.")
        is_packed = file.suffix not in _WORKBOOKS and (
            file.suffix in (".zip", ".epub") or _PACKED.match(file.head)
        )
        if not is_packed:  # For an archive, the names of its members are checked instead.
            privacy.check_names(file, [file.name])
        if file.suffix in _WORKBOOKS and file.head.startswith((b"PK", b"\xd0\xcf")):
            from rhapsode_corpora.readers.tables.workbook import read_workbook

            yield from read_workbook(file, self.options, self.tally)
        elif file.head.startswith(b"SQLite format 3\0"):
            from rhapsode_corpora.readers.tables.sqlite import read_database

            yield from read_database(file, self.options, self.tally)
        elif is_packed:
            from rhapsode_corpora.files.unpacking import unpacked

            with unpacked(file) as members:
                yield from self.folder(file.path, members)
        elif _CAR.match(file.head):
            from rhapsode_corpora.readers.bluesky import read_repository

            yield from read_repository(file, self.tally)
        elif read_chat := exports.reader_for(file):
            yield from read_chat(file, self.options, self.tally)
        else:
            yield from self._text_file(file)

    def _text_file(self, file: File) -> Iterator[Document]:
        opening = file.opening
        privacy.check_opening(file)
        if opening.startswith("{\\rtf"):
            raise Unreadable(str(file), "is an RTF file, not text", "Save its words as plain text.")
        if opening.startswith(("window.YTD.", "Grailbird.data.")):
            from rhapsode_corpora.readers.x_archive import read_script

            yield from read_script(file, self.options, self.tally)
        elif file.suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(opening):
            from rhapsode_corpora.readers.json_files import read_json

            yield from read_json(file, self.options, self.tally)
        elif subtitle_format := subtitles.format_of(file):
            yield from self.split_posts(subtitles.read_subtitles(file, subtitle_format))
        elif file.suffix in (".csv", ".tsv", ".tab") or columns.is_header_line(opening.partition("\n")[0]):
            from rhapsode_corpora.readers.tables.delimited import read_delimited

            yield from read_delimited(file, self.options, self.tally)
        elif file.suffix in (".html", ".htm", ".xhtml") or _HTML.match(opening):
            from rhapsode.text.markup import page_text

            yield from self._plain(file, page_text(file.text(), str(file)))
        elif file.suffix == ".xml" or opening.startswith(("<?xml", "<XMLBIBLE")):
            from rhapsode_corpora.readers.bible import read_zefania

            yield from self.split_posts(read_zefania(file))
        else:
            yield from self._plain(file, file.text())

    def _plain(self, file: File, text: str) -> Iterator[Document]:
        privacy.check_plain_text(file, text)
        if _GUTENBERG.search(text, 0, _GUTENBERG_HEADER_CHARS):
            from rhapsode_corpora.readers.gutenberg.book import read_books

            starts = [marker.end() for marker in _GUTENBERG.finditer(text)]
            yield from read_books(text, starts, self.options.kind, self.tally)
        elif DELIMITER.search(text):
            texts = [part for part in DELIMITER.split(text) if part.strip()]
            kind = cells.kind_of(texts[:_SAMPLED_DOCUMENTS])
            yield from (Document(part, kind) for part in texts)
        else:
            yield from self.split_posts(
                Document(_NUL_BETWEEN_SENTENCES.sub("\n", text), title=file.path.stem)
            )

    def split_posts(self, document: Document) -> Iterator[Document]:
        """With `--kind posts`, a document for each line. Otherwise the document as it is."""
        if self.options.kind == "posts":
            yield from (Document(line, "posts") for line in document.text.splitlines() if line.strip())
        else:
            yield document
