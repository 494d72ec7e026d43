"""The ledger's file: opening it, transactions, its locks, and plain words for what goes wrong."""

import logging
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

from rhapsode.errors import SetupError
from rhapsode_bot.clock import Clock
from rhapsode_bot.files.names import LEDGER
from rhapsode_bot.ledger import formats

DAEMON = "daemon"  # The name of its lock.
CLOCK_SLACK = 2.0  # Seconds. A smaller step is ordinary time-keeping.
_ROOM = 256 * 1024  # Bytes; several times what one post writes.

_RESTORE = "Restore a backup, or move it away to start afresh without its queue and history."
_ADVICE = {
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program; nothing is sent until then.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space; nothing is sent until then.",
    sqlite3.SQLITE_IOERR: "cannot be written: the disk is full or failing. Mend that; nothing is sent.",
    sqlite3.SQLITE_READONLY: "is read-only. Give this user write access to it and to its folder.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Give this user write access to it and to its folder.",
}

log = logging.getLogger(__name__)


class LedgerError(SetupError):
    """The ledger cannot be read or written, so nothing may be sent."""


class Ledger:
    """One connection, which threads may share. Other processes may use the same file meanwhile."""

    def __init__(self, folder: Path, clock: Clock | None = None, busy_timeout: float = 10.0) -> None:
        """`busy_timeout` is how many seconds to wait for another writer."""
        self.path = folder / LEDGER
        self.clock = clock or Clock()
        self._mutex = threading.RLock()
        with self._translating_errors():
            if not self.path.exists():
                self._create()
            self._inode = self.path.stat().st_ino
            self._db = sqlite3.connect(
                self.path, timeout=busy_timeout, isolation_level=None, check_same_thread=False
            )
        self._db.row_factory = sqlite3.Row
        try:
            self._check_format()
            self.rows("PRAGMA synchronous = EXTRA")  # A claim has to outlive a power cut.
            self._upgrade()
        except LedgerError:
            self._db.close()
            raise
        self.rows("PRAGMA cache_size = -512")  # KiB

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._mutex:
            self._db.close()

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._mutex, self._translating_errors():
            return self._db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def change(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self.transaction():
            return self.rows(sql, *values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with other writers kept out. One inside another is part of the outer one."""
        with self._mutex, self._translating_errors():
            if self._db.in_transaction:
                yield
                return
            self.check_in_place()
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                self._follow_clock()
                yield

    def fact(self, name: str) -> Any:
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def note(self, name: str, value: object) -> None:
        self.change("REPLACE INTO facts VALUES (?, ?)", name, value)

    def now(self) -> float:
        """The time. If the clock has gone back, the waits in the ledger are first moved back with it."""
        if self._went_back():
            with self.transaction():
                pass
        return self.clock.now()

    def version(self) -> int:
        """Changes whenever another connection has written."""
        return int(self.value("PRAGMA data_version"))

    def check_in_place(self) -> None:
        """Writing to a file that was moved or deleted would hide every post from the next run."""
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            raise LedgerError(f"The ledger {self.path} was moved or replaced while in use. Start again.")

    def verify(self) -> None:
        """Read every page, which finds damage that no query has met yet."""
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise LedgerError(f"The ledger {self.path} is damaged. {_RESTORE}")

    def check_writable(self) -> None:
        """Raise what the next write would. A scratch file stands in, so that no other program is woken."""
        if not os.access(self.path, os.W_OK):
            raise LedgerError(f"The ledger {self.path} {_ADVICE[sqlite3.SQLITE_READONLY]}")
        try:
            with tempfile.TemporaryFile(dir=self.path.parent) as scratch:
                scratch.write(os.urandom(_ROOM))  # Zeros take no room on a disk that compresses.
        except OSError as error:
            raise LedgerError(
                f"Nothing can be written beside the ledger {self.path} ({error.strerror}), so nothing is"
                " sent. Free some space, or give this user write access."
            ) from None

    def lock(self, name: str) -> BaseFileLock:
        """An operating-system lock beside the ledger, which ends with the process that holds it."""
        return FileLock(f"{self.path}-{name}.lock", thread_local=False)

    def is_locked(self, name: str) -> bool:
        try:
            # The short wait keeps another caller of this method from looking like the holder.
            with self.lock(name).acquire(timeout=0.1):
                return False
        except Timeout:
            return True

    def _create(self) -> None:
        """Build the file under another name and rename it, so that an empty ledger always means damage."""
        draft = self.path.with_name(f"{LEDGER}-new")
        with self.lock("new"):
            if self.path.exists():
                return
            # What a moved ledger left behind must not be replayed into this one.
            for ending in ("new", "new-journal", "journal", "wal", "shm"):
                self.path.with_name(f"{LEDGER}-{ending}").unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as db:
                formats.create(db)
            draft.replace(self.path)

    def _check_format(self) -> None:
        if self.value("PRAGMA application_id") != formats.APPLICATION_ID:
            raise LedgerError(f"The ledger {self.path} is damaged, or is not a ledger. {_RESTORE}")
        if (found := self.value("PRAGMA user_version")) > formats.FORMAT:
            raise LedgerError(
                f"The ledger {self.path} has format {found}, newer than this release. Upgrade Rhapsode."
            )

    def _upgrade(self) -> None:
        if self.value("PRAGMA user_version") == formats.FORMAT:
            return
        with self.lock("new"), self._translating_errors():
            if self.value("PRAGMA user_version") < formats.FORMAT:
                self.verify()
                formats.upgrade(self._db)

    def _went_back(self) -> float:
        """By how many seconds the clock is behind the last write, or 0."""
        behind: float = (self.fact("clock") or 0.0) - self.clock.now()
        return behind if behind > CLOCK_SLACK else 0.0

    def _follow_clock(self) -> None:
        if back := self._went_back():
            log.warning("The clock went back by at least %.0f s. Waits keep their length.", back)
            now = self.clock.now()
            self.rows(
                "UPDATE accounts SET last_post = last_post - ?1, next_allowed = next_allowed - ?1,"
                " earlier_post = earlier_post - ?1, earlier_allowed = earlier_allowed - ?1,"
                " limited_until = limited_until - ?1",
                back,
            )
            self.rows(
                "UPDATE routes SET limited_until = limited_until - ?1, found_post = max(found_post - ?1, 0)",
                back,
            )
            self.rows(
                "UPDATE deliveries SET look_at = look_at - ? WHERE state IN ('unknown', 'retracting')", back
            )
            self.rows(
                "UPDATE deliveries SET attempted = attempted - ?1, doubted = doubted - ?1"
                " WHERE attempted > ?2",
                back,
                now,
            )
            self.rows("UPDATE posts SET not_before = not_before - ? WHERE not_before > ?", back, now)
            self.rows("UPDATE mentions SET seen = seen - ? WHERE seen > ?", back, now)
        self.note("clock", self.clock.now())

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            advice = _ADVICE.get(code, f"is damaged ({error}). {_RESTORE}")
            raise LedgerError(f"The ledger {self.path} {advice}") from error
