"""Files that may change under a running program."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

from rhapsode.errors import SetupError
from rhapsode_bot.logs import explain

T = TypeVar("T")


def stamp(*paths: Path) -> tuple[object, ...]:
    """Differs once any of the files has been written, replaced, made or removed."""
    return tuple(map(_stamp, paths))


def _stamp(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


class Watched(Generic[T]):
    """What a file holds, read again when it changes. A broken file leaves the last good reading in use."""

    def __init__(
        self,
        read: Callable[[], T],
        *paths: Path,
        ready: Callable[[T], bool] = lambda _: True,
        includes: Callable[[T], Iterable[Path]] | None = None,
    ) -> None:
        """A reading that is not `ready`, such as a model in mid-training, never replaces one that is.

        `includes` names the further files that a reading came from.
        """
        self._read = read
        self._paths = paths
        self._ready = ready
        self._includes = includes
        self._mutex = threading.Lock()
        self._stamp: object = None
        self._value: T | None = None
        self.is_current = False  # The reading in use is of the file as it is now.
        self.trouble = ""  # What is wrong with the file as it is now.

    def stamp(self) -> object:
        included = self._includes(self._value) if self._includes and self._value is not None else ()
        return stamp(*self._paths, *included)

    def get(self) -> T:
        with self._mutex:
            # A broken reading does not say which files it includes, so it is tried each time.
            if (now := self.stamp()) != self._stamp or (self.trouble and self._includes):
                self._stamp, self.is_current = now, False
                try:
                    value, self.trouble = self._read(), ""
                    if self._value is None or self._ready(value) or not self._ready(self._value):
                        self._value, self.is_current = value, True
                except Exception as error:  # A half-copied file can fail in any way.
                    self.trouble = explain(error)
            if self._value is None:
                raise SetupError(self.trouble)
            return self._value
