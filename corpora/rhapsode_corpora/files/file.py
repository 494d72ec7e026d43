"""One view of a file, whether it lies on the disk or inside an archive."""

import io
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePath
from typing import IO

from rhapsode_corpora.files import limits
from rhapsode_corpora.files.decoding import decode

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
    budget: limits.UnpackBudget | None = None  # shared with the outermost archive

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
        """The first lines, for telling the format. Only their ASCII characters are sure to be right."""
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
