"""Zip, tar and compressed files, as lists of files. Nothing is written to the disk, and media is not read."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import PurePath, PurePosixPath
from typing import IO, Any, cast

from rhapsode.errors import CorpusError
from rhapsode_corpora.files import limits
from rhapsode_corpora.files.file import MEDIA_SUFFIXES, File, in_memory
from rhapsode_corpora.files.walking import is_hidden

_INFLATERS: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f": gzip.open, b"B": bz2.open, b"\xfd": lzma.open}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)


@contextmanager
def unpacked(file: File) -> Iterator[list[File]]:
    """The files inside, readable for as long as the context lasts."""
    budget = file.budget or limits.UnpackBudget(str(file), file.size)
    budget.check_depth(file.depth + 1)
    try:
        with ExitStack() as stack:
            # Seeking backwards in a packed member inflates it again from its start.
            stream = stack.enter_context(io.BytesIO(file.read()) if file.depth else file.open())
            if _is_tar(file.head) or file.head[:1] in _INFLATERS:
                members = list(_stream_members(file, stream, budget))
            else:
                members = list(_zip_members(file, stack.enter_context(zipfile.ZipFile(stream)), budget))
            yield _with_neighbours(members, file, budget)
    except (*_DAMAGE, UnicodeDecodeError, OSError) as error:
        if isinstance(error, OSError) and error.filename:  # gzip and bz2 report damage as a bare OSError.
            raise
        fault = " ".join(str(error).split())
        raise CorpusError(f"{file} is damaged or cut short ({fault}). Download or pack it again.") from None


def _with_neighbours(members: list[File], archive: File, budget: limits.UnpackBudget) -> list[File]:
    folders: defaultdict[PurePath, list[File]] = defaultdict(list)
    for member in members:
        folders[member.path.parent].append(member)
        member.neighbours = folders[member.path.parent].copy
        member.depth, member.budget = archive.depth + 1, budget
    if len(members) == 1:  # As with tweets.js.gz, the rest of its archive may lie outside.
        members[0].neighbours = archive.neighbours
    return sorted(members, key=lambda member: member.path)


def _member_path(archive: File, name: str) -> PurePath | None:
    parts = [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", "..")]
    return None if any(map(is_hidden, parts)) else archive.path.joinpath(*parts)


def _zip_members(file: File, archive: zipfile.ZipFile, budget: limits.UnpackBudget) -> Iterator[File]:
    for info in archive.infolist():
        path = _member_path(file, info.filename)
        if path is None or info.is_dir():
            continue
        if info.flag_bits & 1:
            raise CorpusError(f"{file} is locked with a password. Unpack it, and give the folder.")
        budget.spend(0 if path.suffix.lower() in MEDIA_SUFFIXES else info.file_size)
        yield File(path, info.file_size, partial(_open_member, archive, info))


class _Member(io.BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        """Reads in chunks. In one call, zipfile inflates everything before it checks the declared size."""
        if size is None or size < 0:
            return b"".join(iter(partial(super().read, limits.MB), b""))
        return super().read(size)


def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    return _Member(cast(zipfile.ZipExtFile, archive.open(info)))


def _stream_members(file: File, stream: IO[bytes], budget: limits.UnpackBudget) -> Iterator[File]:
    if not _is_tar(file.head):
        stream = _INFLATERS[file.head[:1]](stream)
    is_tar = _is_tar(stream.read(512))
    stream.seek(0)
    if is_tar:
        yield from _tar_members(file, stream, budget)
        return
    size = 0
    while chunk := stream.read(limits.MB):  # Measure first, to keep a zip bomb out of memory.
        budget.spend(len(chunk), files=0)
        size += len(chunk)
    packed = file.read()
    yield File(file.path / file.path.stem, size, lambda: _INFLATERS[packed[:1]](io.BytesIO(packed)))


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _tar_members(file: File, stream: IO[bytes], budget: limits.UnpackBudget) -> Iterator[File]:
    """Reads all but media into memory in one pass, since a compressed tar has no index to seek by."""

    class Header(tarfile.TarInfo):
        def _proc_member(self, archive: tarfile.TarFile) -> Any:
            # tarfile's hook for subclasses. The loop below never sees the headers that hold long names.
            budget.spend(0 if self.isreg() else self.size)
            return super()._proc_member(archive)  # type: ignore[misc]

    with tarfile.open(fileobj=stream, mode="r:", tarinfo=Header) as archive:
        for info in archive:
            path = _member_path(file, info.name)
            wanted = path is not None and path.suffix.lower() not in MEDIA_SUFFIXES
            budget.spend(info.size, kept=wanted, files=0)
            if path and info.isfile() and (content := archive.extractfile(info)):
                yield in_memory(path, content.read() if wanted else b"")
