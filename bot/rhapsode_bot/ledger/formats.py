"""Lays out a new ledger, and brings an older one up to the present format."""

import sqlite3
from contextlib import closing
from importlib.resources import files

FORMAT = 2
APPLICATION_ID = 0x52485053  # "RHPS"


def create(db: sqlite3.Connection) -> None:
    db.executescript(f"BEGIN; {_schema()} COMMIT;")


def upgrade(db: sqlite3.Connection) -> None:
    """Copy every row into today's tables, in one transaction. So far a format has only added to the last.

    ALTER TABLE would not do, as it cannot widen a CHECK.
    """
    # Format 1 kept its newest history in a -wal file, which a copy of the ledger left behind. With a
    # rollback journal, each commit is in the one file. The switch fails while another process has it open.
    db.execute("PRAGMA journal_mode = DELETE").fetchall()
    with closing(sqlite3.connect(":memory:")) as new:
        create(new)
        tables = _names(new, "table") & _names(db, "table")
        steps = [f"DROP INDEX {index};" for index in _names(new, "index") & _names(db, "index")]
    steps += [f"ALTER TABLE {table} RENAME TO old_{table};" for table in tables]
    steps.append(_schema())
    for table in tables:
        columns = ", ".join(row[0] for row in db.execute("SELECT name FROM pragma_table_info(?)", [table]))
        steps.append(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM old_{table};")
        steps.append(f"DROP TABLE old_{table};")
    with db:
        db.executescript(f"BEGIN IMMEDIATE; {' '.join(steps)}")


def _schema() -> str:
    tables = files(__package__).joinpath("schema.sql").read_text("utf-8")
    return f"{tables} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"


def _names(db: sqlite3.Connection, kind: str) -> set[str]:
    sql = "SELECT name FROM sqlite_schema WHERE type = ? AND sql IS NOT NULL"
    return {row[0] for row in db.execute(sql, [kind])}
