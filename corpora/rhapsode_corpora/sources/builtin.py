"""The built-in corpora, and their cache."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rhapsode.console import say
from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Document, counted
from rhapsode_corpora.files.walking import on_disk
from rhapsode_corpora.readers.detect import Reader

NAMES = ("kjv", "kralicka", "poetry", "hymns")
LISTED = ", ".join(NAMES)

KRALICKA = (
    "https://raw.githubusercontent.com/biblenerd/Zefania-XML-Preservation/"
    "0f180c5818a20c9bfc8165f0200e914a8678cf1f/zefania-sharp-sourceforge-backup/Bibles/CZE/Czech%20BKR/"
    "SF_2016-10-10_CZE_CZBKR_%28CZECH%20BKR%29.zip"
)
KRALICKA_SHA256 = "0462b978f2e69dfff01625e961d908cca943b89ca4e5472f057a44f76af71097"
GUTENBERG = "https://www.gutenberg.org/cache/epub/{0}/pg{0}.txt"
BOOKS = {
    "poetry": (
        26, 574, 1041, 1057, 3160, 4800, 6130, 6686, 7164, 7400, 8861, 9580, 9622, 12242, 12843, 16341, 19630,
        21700, 23684, 25153, 31015, 33363, 38877, 50852, 56913, 57068,
    ),
    "hymns": (20476,),
}  # fmt: skip


class _Remote(NamedTuple):
    path: Path  # In the cache.
    address: str
    sha256: str | None


def documents(name: str, reader: Reader) -> Iterator[Document]:
    if name == "kjv":
        from rhapsode_corpora.readers.bible import king_james

        yield from reader.split_posts(king_james())
        return
    remote = _remote_files(name)
    missing = [each for each in remote if not each.path.is_file()]
    for place, each in enumerate(missing):
        _fetch(each, later=len(missing) - place - 1)
    for each in remote:
        yield from reader.file(on_disk(each.path))


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("RHAPSODE_CACHE") or user_cache_path("rhapsode")).expanduser()


def _remote_files(name: str) -> list[_Remote]:
    cache = cache_folder()
    if name == "kralicka":
        return [_Remote(cache / "kralicka.zip", KRALICKA, KRALICKA_SHA256)]
    # Project Gutenberg revises its files, so they have no fixed checksum.
    return [_Remote(cache / f"pg{book}.txt", GUTENBERG.format(book), None) for book in BOOKS[name]]


def _fetch(remote: _Remote, later: int) -> None:
    """`later` counts the corpus's files that are missing too."""
    from rhapsode_corpora.sources.download import DownloadError, download

    path = remote.path
    say(f"Downloading {path.name} to {path.parent}")
    try:
        download(remote.address, path, remote.sha256)
    except DownloadError as error:
        rest = f" ({counted(later, 'more file')} to come)" if later else ""
        raise CorpusError(
            f"Cannot download {remote.address}: {error}. Try again, or save it as {path}{rest}. "
            "The corpus kjv and your own files need no download."
        ) from None
    except OSError as error:
        fault = error.strerror or "Permission denied"  # pooch rewords that one, and loses its number.
        raise CorpusError(f"Cannot save {path}: {fault}. Set RHAPSODE_CACHE to another folder.") from None
