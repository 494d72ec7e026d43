"""The ledger's file: old ones open, bad ones are named, and a long one is as quick as a short one."""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from bots import HOUR, Stage, add_history, samples, script_models, stage_fixture, write_config  # noqa: F401
from rhapsode.errors import UsageError
from rhapsode_bot.ledger import Ledger, LedgerError
from servers import Fault, write_credentials

FORMAT_1 = Path(__file__).parents[2] / "fixtures/format-1.db"


def test_a_format_1_ledger_opens_and_its_work_goes_on(cli, tmp_path, mastodon, monkeypatch):
    script_models(monkeypatch)
    shutil.copy(FORMAT_1, tmp_path / "rhapsode.db")
    posts = json.loads(cli("queue", "list", "--all", "--json").out)
    assert [(post["text"], post["stage"], post["deliveries"]) for post in posts] == [
        ("Žluťoučký kůň was sent.", "queued", {"mastodon": "sent"}),
        ("This one was held.", "queued", {"mastodon": "held"}),
        ("This one is waiting.", "queued", {"mastodon": "pending"}),
        ("This one was rejected.", "rejected", {"mastodon": "skipped"}),
        ("This one is a candidate.", "candidate", {}),
    ]
    with Stage(tmp_path) as stage:
        stage.set_up(mastodon).run()
        assert mastodon.texts == ["This one is waiting."]
        with pytest.raises(UsageError, match="repeats post 1"):
            stage.queue.add("Žluťoučký kůň was sent.")


def test_a_format_2_ledger_opens_and_its_work_goes_on(cli, tmp_path, mastodon, monkeypatch):
    script_models(monkeypatch)
    shutil.copy(FORMAT_1.with_name("format-2.db"), tmp_path / "rhapsode.db")
    posts = json.loads(cli("queue", "list", "--all", "--json").out)
    assert [(post["text"], post["stage"], post["deliveries"]) for post in posts] == [
        ("Žluťoučký kůň was sent.", "queued", {"mastodon": "sent"}),
        ("This one was retracted.", "retracted", {"mastodon": "retracted"}),
        ("This one was held.", "queued", {"mastodon": "held"}),
        ("This one is waiting.", "queued", {"mastodon": "pending"}),
        ("This one was rejected.", "rejected", {"mastodon": "skipped"}),
        ("This one is a candidate.", "candidate", {}),
    ]
    assert posts[-1]["details"] == {"reason": "it reads best"}
    with Stage(tmp_path) as stage:
        stage.set_up(mastodon).run()
        assert mastodon.texts == ["This one is waiting."]
        assert stage.queue.take_back(*(entry.id for entry in stage.queue.rejections())).stage == "candidate"


def test_the_upgrade_from_format_1_keeps_every_value_and_gives_the_layout_of_a_new_ledger(tmp_path):
    def connect(name):
        return closing(sqlite3.connect(tmp_path / name / "rhapsode.db"))

    for name in ("old", "upgraded", "new"):
        (tmp_path / name).mkdir()
    for name in ("old", "upgraded"):
        shutil.copy(FORMAT_1, tmp_path / name / "rhapsode.db")
    with Ledger(tmp_path / "upgraded"), Ledger(tmp_path / "new"):
        pass
    with connect("old") as old, connect("upgraded") as upgraded, connect("new") as new:
        for (table,) in old.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = ", ".join(row[1] for row in old.execute(f"PRAGMA table_info({table})"))
            query = f"SELECT {columns} FROM {table} ORDER BY 1, 2"
            assert upgraded.execute(query).fetchall() == old.execute(query).fetchall()
        for query in (
            "SELECT name, sql FROM sqlite_schema ORDER BY 1",
            "PRAGMA user_version",
            "PRAGMA journal_mode",
        ):
            assert upgraded.execute(query).fetchall() == new.execute(query).fetchall()


def test_the_upgrade_takes_in_what_a_killed_daemon_left_in_the_wal_file(cli, tmp_path):
    (source := tmp_path / "source").mkdir()
    with closing(sqlite3.connect(shutil.copy(FORMAT_1, source / "rhapsode.db"))) as db:
        with db:
            db.execute("UPDATE posts SET text = 'Only in the log.' WHERE id = 3")
        for name in ("rhapsode.db", "rhapsode.db-wal"):
            shutil.copy(source / name, tmp_path)
    assert "Only in the log." in cli("queue", "list").out
    assert not (tmp_path / "rhapsode.db-wal").exists()


def test_a_ledger_is_not_upgraded_under_an_older_daemon(tmp_path):
    with closing(sqlite3.connect(shutil.copy(FORMAT_1, tmp_path / "rhapsode.db"))) as daemon:
        daemon.execute("SELECT * FROM posts").fetchall()
        with pytest.raises(LedgerError, match="another program"):
            Ledger(tmp_path, busy_timeout=0.05)
        assert daemon.execute("PRAGMA user_version").fetchall() == [(1,)]


def test_status_says_when_nothing_can_be_written(cli, tmp_path, monkeypatch):
    script_models(monkeypatch)
    (tmp_path / "model.h5").touch()
    write_config(tmp_path)
    assert cli("run", "--once").status == cli("status").status == 0
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
    command = [sys.executable, "-m", "rhapsode", "status"]
    ran = subprocess.run(command, cwd=tmp_path, preexec_fn=full, capture_output=True, text=True)
    assert (ran.returncode, "Needs you: Nothing can be written" in ran.stdout) == (1, True), ran.stderr


def scribble(data):
    return data[:4096] + b"\xff" * (len(data) - 4096)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"not a database " * 99, lambda data: data[:5000], scribble]
)
def test_a_damaged_ledger_gets_one_line_and_is_left_as_it_is(cli, tmp_path, mastodon, monkeypatch, damage):
    script_models(monkeypatch)
    (tmp_path / "model.h5").touch()
    write_credentials(tmp_path, mastodon)
    write_config(tmp_path, post_to=["mastodon"])
    (tmp_path / "rhapsode.db").write_bytes(broken := damage(FORMAT_1.read_bytes()))
    for command in (["run"], ["run", "--once"], ["status"], ["queue", "add", "Hello."], ["post"]):
        assert "is damaged" in cli(*command, stdin=samples("The potter sold the lamps.")).refusal()
    assert (mastodon.attempts, (tmp_path / "rhapsode.db").read_bytes()) == ([], broken)


def test_a_newer_format_is_refused(cli, tmp_path):
    shutil.copy(FORMAT_1, tmp_path / "rhapsode.db")
    with closing(sqlite3.connect(tmp_path / "rhapsode.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade Rhapsode" in cli("queue", "list").refusal()


def test_a_ledger_that_was_moved_away_takes_no_more_claims(stage, mastodon):
    stage.set_up(mastodon).run()
    stage.ledger.path.rename(stage.folder / "elsewhere.db")
    with pytest.raises(LedgerError, match="moved or replaced"):
        stage.run(2 * HOUR)
    assert len(mastodon.attempts) == 1


def test_a_failed_transaction_leaves_nothing(tmp_path):
    with Ledger(tmp_path) as ledger:
        with pytest.raises(KeyboardInterrupt), ledger.transaction():
            ledger.note("half", "done")
            raise KeyboardInterrupt
        assert ledger.fact("half") is None


def test_a_post_takes_as_many_steps_of_sqlite_after_a_long_history(tmp_path, mastodon, monkeypatch):
    script_models(monkeypatch)

    def steps(rows):
        (folder := tmp_path / str(rows)).mkdir()
        counted = []
        mastodon.posts.clear()
        with Stage(folder) as stage:
            add_history(stage.ledger, rows)
            stage.ledger._db.set_progress_handler(lambda: counted.append(1), 1)
            mastodon.script(Fault.STORED_THEN_504)
            stage.set_up(mastodon, replies=True, timeout="5m").queue.add(f"After {rows} posts.")
            stage.run(HOUR + 1)
            stage.health()
            assert [entry.deliveries[0].state for entry in stage.queue.history()[:2]] == ["sent", "sent"]
        return len(counted)

    assert steps(10_000) < 1.1 * steps(300)
