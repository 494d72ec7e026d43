"""Finds files on the disk."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rhapsode_corpora.files import limits
from rhapsode_corpora.files.file import File, in_memory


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
