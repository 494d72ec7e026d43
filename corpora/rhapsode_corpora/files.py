"""One view of a file, whether it lies on the disk or inside an archive."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO

from rhapsode_corpora import limits
from rhapsode_corpora.decoding import decode

_HEAD_BYTES = 16_384
_MEDIA = """.jpg .jpeg .png .gif .webp .avif .heic .bmp .tif .tiff .ico .svg .mp4 .m4v .mov .webm .mkv .avi
    .mp3 .m4a .ogg .oga .opus .wav .flac .aac .ttf .otf .woff .woff2 .eot"""
MEDIA_SUFFIXES = frozenset(_MEDIA.split())


@dataclass
class File:
    path: PurePath  # for a member, the archive's path and then its own
    size: int
    open: Callable[[], IO[bytes]]
    neighbours: Callable[[], Iterable["File"]] = tuple  # the files of the same folder
    depth: int = 0  # how many archives it is inside
    allowance: limits.Allowance | None = None  # that of the outermost one

    def __str__(self) -> str:
        return printable(str(self.path))

    @property
    def name(self) -> str:
        return self.path.name.lower()

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    @property
    def opening(self) -> str:
        """The first lines, right in their ASCII characters: enough to tell a format by."""
        return self.head.decode(json.detect_encoding(self.head), errors="replace").lstrip()

    def read(self) -> bytes:
        limits.check_file_size(str(self), self.size)
        with self.open() as stream:
            return stream.read()

    def text(self) -> str:
        return decode(self.read(), str(self))


def printable(text: str) -> str:
    """A name or a cell, made fit for a message of one line."""
    return "".join(character if character.isprintable() else " " for character in text)


def in_memory(path: PurePath, data: bytes) -> File:
    return File(path, len(data), partial(io.BytesIO, data))


def on_disk(path: Path) -> File:
    if path.is_file():
        return File(path, path.stat().st_size, lambda: path.open("rb"), partial(_beside, path))
    with path.open("rb") as pipe:  # It can be read only once.
        return in_memory(path, pipe.read(limits.FILE_BYTES + 1))


def _beside(path: Path) -> Iterator[File]:
    # A link's own folder and its target's may each hold the rest of an archive.
    for folder in {path.parent.resolve(), path.resolve().parent}:
        yield from (on_disk(other) for other in folder.iterdir() if other.is_file())


def in_folder(folder: Path) -> list[File]:
    paths = []
    for parent, folders, names in os.walk(folder, onerror=_reraise):
        folders[:] = [name for name in folders if not is_hidden(name)]
        paths += [Path(parent, name) for name in names if not is_hidden(name)]
    return [on_disk(path) for path in sorted(paths) if path.is_file()]


def _reraise(error: OSError) -> None:
    raise error


def is_hidden(name: str) -> bool:
    """What editors, version control and file managers leave about."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
