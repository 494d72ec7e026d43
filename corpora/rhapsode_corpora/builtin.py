"""The corpora that have a name."""

import os
from collections.abc import Iterator
from pathlib import Path

from rhapsode.console import say
from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Document
from rhapsode_corpora.files import on_disk
from rhapsode_corpora.formats import Reader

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


def documents(name: str, reader: Reader) -> Iterator[Document]:
    if name == "kjv":
        from rhapsode_corpora.bible import king_james

        yield from reader.whole(king_james())
    elif name == "kralicka":
        yield from reader.file(on_disk(_cached(KRALICKA, "kralicka.zip", KRALICKA_SHA256)))
    else:
        for book in BOOKS[name]:  # Editions change, so no checksum holds.
            yield from reader.file(on_disk(_cached(GUTENBERG.format(book), f"pg{book}.txt", None)))


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("RHAPSODE_CACHE") or user_cache_path("rhapsode"))


def _cached(address: str, name: str, sha256: str | None) -> Path:
    path = cache_folder() / name
    if path.is_file():
        return path
    from rhapsode_corpora.download import DownloadError, download

    say(f"Downloading {name} to {path.parent}")
    try:
        download(address, path, sha256)
    except DownloadError as error:
        raise CorpusError(f"Cannot download {address}: {error}. Try again, or save it as {path}.") from None
    return path
