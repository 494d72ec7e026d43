"""The heartbeat is fetched while `status` is content, and its address is a secret."""

import logging
import threading

import pytest

from bots import stage_fixture, wait_for, write_config  # noqa: F401
from rhapsode_bot.bots import daemon
from rhapsode_bot.bots.heartbeat import Heartbeat
from servers import Answer
from servers.base import Server

KEY = "5ecret-key-41f0"


class Switch(Server):
    def __init__(self):
        super().__init__()
        self.answering = threading.Event()
        self.answering.set()

    def route(self, request):
        self.answering.wait()
        return Answer(body=b"OK")


@pytest.fixture
def switch():
    with Switch() as server:
        server.address = f"{server.url}/ping/{KEY}?from=bot"
        yield server


def test_run_once_fetches_it_only_while_status_is_content(stage, cli, mastodon, switch):
    stage.set_up(mastodon, heartbeat=switch.address)
    for _ in range(2):  # The second has nothing to post.
        assert cli("run", "--once").status == cli("status").status == 0
    assert [(each.path, each.params) for each in switch.requests] == [(f"/ping/{KEY}", {"from": "bot"})] * 2
    (stage.folder / "credentials.py").write_text("")
    stage.set_up(bots=("other",), post_to=["mastodon"], heartbeat=switch.address)
    assert "heartbeat is held back" in cli("run", "--once").err
    assert (cli("status").status, len(switch.requests)) == (1, 2)


def test_it_beats_every_two_time_outs_and_once_for_bots_that_share_it(stage, switch, monkeypatch):
    monkeypatch.setenv("RHAPSODE_HEARTBEAT", switch.address)
    stage.set_up(bots=("one", "two"))
    stage.steps.append(Heartbeat(stage.queue.config, stage.ledger).step)
    with stage.ledger.lock("daemon"):
        stage.run(150)
    assert len(switch.requests) == 3


def test_its_failure_is_logged_without_the_address_and_fails_no_run(stage, cli, mastodon, switch):
    switch.down = Answer(404, {"error": f"There is no {KEY}"})
    stage.set_up(mastodon, heartbeat=switch.address)
    ran = cli("run", "--once", "--verbose")
    assert (ran.status, len(mastodon.posts), "heartbeat failed" in ran.err) == (0, 1, True)
    shown = [ran.err, cli("status", "--json").out, repr(stage.queue.config)]
    assert KEY not in "".join(shown) and KEY.encode() not in stage.ledger.path.read_bytes()


@pytest.mark.parametrize(
    "value", [f"example.org/{KEY}", f"http://example.org/{KEY}", [KEY], f"https://[{KEY}"]
)
def test_a_bad_address_is_refused_without_being_quoted(cli, tmp_path, value):
    write_config(tmp_path, heartbeat=value)
    refusal = cli("status").refusal()
    assert "heartbeat" in refusal and KEY not in refusal


def test_a_daemon_posts_on_while_the_address_hangs(stage, mastodon, switch, caplog):
    caplog.set_level(logging.INFO)
    switch.answering.clear()
    stage.set_up(mastodon, heartbeat=switch.address, timeout="10m")
    stop = threading.Event()
    arguments = (stage.queue.config, stage.ledger, lambda seconds: not stop.wait(seconds / 100))
    thread = threading.Thread(target=daemon.run, args=arguments)
    thread.start()
    try:
        wait_for(lambda: switch.requests and "sent (" in caplog.text)
        stage.clock.wall += 3600
        wait_for(lambda: len(mastodon.posts) == 2)
    finally:
        switch.answering.set()
        stop.set()
        thread.join()
