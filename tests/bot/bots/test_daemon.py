"""`rhapsode run` as a real process, with a real model."""

import json
import logging
import shutil
import signal
import threading
import time
from types import SimpleNamespace

import pytest
from apscheduler.executors.debug import DebugExecutor

from bots import process, stage_fixture, wait_for, write_config  # noqa: F401
from rhapsode_bot.bots import daemon, workers
from rhapsode_bot.bots.queue import PostQueue
from rhapsode_bot.ledger import LedgerError
from servers import Fault, write_credentials


def logged(folder, words):
    return lambda: words in (folder / "log.txt").read_text()


def test_a_daemons_life(cli, tmp_path, model_path, mastodon, x):
    """One process, since starting it is the slow part."""
    write_credentials(tmp_path, mastodon, x)
    settings = {"model": str(model_path), "post_to": ["x", "mastodon"], "timeout": "10m"}
    write_config(tmp_path, **settings)
    x.script(Fault.STORED_THEN_HUNG)
    mastodon.token = "a-newer-token"
    with process(tmp_path, "run") as child:
        wait_for(logged(tmp_path, "mastodon: paused"))
        ran = cli("status", "--json")
        assert (ran.status, json.loads(ran.out)["alive"]) == (1, True)
        assert "already running" in cli("run").refusal()

        wait_for(lambda: x.posts)  # It now hangs, and must hold up nothing.
        write_credentials(tmp_path, mastodon, x)
        wait_for(lambda: mastodon.posts)
        assert mastodon.texts == x.texts
        wait_for(lambda: cli("status").status == 0)

        child.send_signal(signal.SIGTERM)
        assert child.wait(120) == 0
    log = (tmp_path / "log.txt").read_text()
    assert ("next slot at" in log, "Traceback" in log, log.endswith("Stopped.\n")) == (True, False, True)
    assert json.loads(cli("queue", "list", "--json").out)[0]["deliveries"] == {
        "x": "unknown",
        "mastodon": "sent",
    }
    assert "daemon is not running" in cli("status").out


@pytest.fixture
def running(stage, mastodon, caplog):
    """The daemon's threads in this process. It glances at its files a hundred times as often."""
    caplog.set_level(logging.INFO)
    stage.set_up(mastodon, review=True)
    stop = threading.Event()
    thread = threading.Thread(
        target=daemon.run,
        args=(stage.queue.config, stage.ledger, lambda seconds: not stop.wait(seconds / 100)),
    )
    thread.start()
    wait_for(lambda: len(stage.queue.waiting()) == 5)
    yield stage
    stop.set()
    thread.join()


def test_an_idle_daemon_notices_the_queue_and_a_wake_from_sleep(running, cli, mastodon, caplog):
    cli("queue", "approve", 1, 2)
    wait_for(lambda: len(running.queue.waiting()) == 7, seconds=50)  # Before its own alarm would ring.
    running.clock.wall += 50 * 3600
    wait_for(lambda: " sent (" in caplog.text, seconds=50)
    assert mastodon.texts == [running.queue.get(1).text]
    assert "The clock jumped by +180000 s" in caplog.text


@pytest.mark.parametrize("text", ["[bots.kjv]\nreview = yes\n", None])
def test_nothing_is_sent_while_the_config_is_broken_or_gone(running, cli, mastodon, caplog, text):
    path = running.folder / "rhapsode.toml"
    queue = PostQueue(shutil.copy(path, path.with_name("old.toml")), running.ledger)
    path.write_text(text) if text else path.unlink()
    queue.approve(1)
    running.clock.wall += 3600
    wait_for(lambda: "Nothing is sent until that is mended" in caplog.text, seconds=20)
    assert (cli("status").status, mastodon.attempts) == (1, [])
    write_config(running.folder, bots=("other",), post_to=["mastodon"])
    wait_for(lambda: mastodon.posts)
    assert running.queue.history()[0].bot == "other"


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGHUP, 0), (signal.SIGKILL, -9)])
def test_however_a_daemon_ends_the_one_file_is_the_whole_ledger(
    cli, tmp_path, model_path, mastodon, ending, status
):
    write_credentials(tmp_path, mastodon)
    write_config(tmp_path, model=str(model_path), post_to=["mastodon"])
    cli("queue", "add", "The first notice.")
    with process(tmp_path, "run") as child:
        wait_for(lambda: '"sent"' in cli("queue", "list", "--all", "--json").out)
        cli("queue", "add", "The second notice.")
        child.send_signal(ending)
        assert child.wait(120) == status
    (copy := tmp_path / "copy").mkdir()
    shutil.copy(tmp_path / "rhapsode.db", copy)
    listed = json.loads(cli("queue", "list", "--all", "--json", "--config", copy).out)
    assert [post["deliveries"]["mastodon"] for post in listed] == ["sent", "pending"]


def test_a_wait_counts_from_its_own_step_and_not_from_the_end_of_the_pass(monkeypatch):
    clock, calls, again = [0.0], [], threading.Event()
    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def first_bot():
        if calls:
            again.set()
        calls.append(clock[0])
        return 50

    def slow_bot():
        clock[0] = 50.0
        return 50

    threads = workers.Workers()
    threads.start([first_bot, slow_bot])
    assert again.wait(20)
    threads.stop()


def test_no_error_ends_a_thread_or_puts_foreign_words_in_the_log(monkeypatch, caplog):
    monkeypatch.setattr(workers, "_AFTER_TROUBLE", 0.01)
    errors = [LedgerError("The disk is full."), LedgerError("The disk is full."), ValueError("Bearer s3cret")]
    finished, threads = threading.Event(), workers.Workers()

    def step():
        if errors:
            raise errors.pop(0)
        finished.set()
        return 60

    threads.start([step])
    assert finished.wait(120)
    threads.stop()
    first, second = (record.message for record in caplog.records if record.levelname == "ERROR")
    assert (first, "ValueError" in second, "s3cret" in second) == ("The disk is full.", True, False)


def test_stopping_while_an_alarm_rings_raises_nothing(monkeypatch):
    ringing, errors = threading.Event(), []

    def ring_slowly(*_):
        ringing.set()
        time.sleep(0.3)

    monkeypatch.setattr(DebugExecutor, "submit_job", ring_slowly)
    monkeypatch.setattr(threading, "excepthook", lambda hook: errors.append(hook.exc_value))
    threads = workers.Workers()
    threads.start([lambda: 0.01])
    assert ringing.wait(120)
    threads.stop()
    assert errors == []
