"""Bots for tests: a clock that is moved by hand, a model that needs no training, and real daemons."""

import itertools
import json
import math
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

import rhapsode
from fakes import scripted
from rhapsode.errors import ModelError
from rhapsode_bot.bots.bot import Bot
from rhapsode_bot.bots.health import check_health
from rhapsode_bot.bots.queue import PostQueue
from rhapsode_bot.bots.replies import Listener
from rhapsode_bot.clock import Clock
from rhapsode_bot.config import load_config
from rhapsode_bot.ledger import Ledger
from servers import write_credentials

HOUR, DAY = 3600, 86_400
_WHO = ["The shepherd", "A potter", "My neighbour", "The weaver", "One stranger", "Her brother", "The miller"]
_DID = ["carried", "counted", "mended", "painted", "gathered", "borrowed", "measured", "washed", "sold"]
_WHAT = ["baskets", "lamps", "ladders", "barrels", "curtains", "saddles", "candles", "apples", "nets", "oars"]
_WHERE = ["by the river", "before dawn", "at the gate", "in the valley", "after supper", "under the oak"]


def sentences():
    """Thousands of harmless posts, no two alike."""
    for where, what, did, who in itertools.product(_WHERE, _WHAT, _DID, _WHO):
        yield f"{who} {did} the {what} {where}."


def samples(*texts):
    """Standard input for the pipe, from which exactly these texts are pruned."""
    return "".join(f"off\n{text}\nand then\0" for text in texts)


def write_config(folder, bots=("kjv",), **settings):
    """Each bot gets these settings, over an hourly schedule; None leaves one out."""
    lines = []
    for name in bots:
        own = {"model": "model.h5", "every": "1h", "timezone": "UTC", **settings}
        own |= bots[name] if isinstance(bots, dict) else {}
        lines += [f"[bots.{name}]", *(f"{k} = {json.dumps(v)}" for k, v in own.items() if v is not None)]
    draft = folder / "draft.toml"
    draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return draft.replace(folder / "rhapsode.toml")


def model_in(path, supply):
    """The file holds a line to say over and over, or nothing for ever-new sentences, or "broken".

    With "prompted", the sentences go on from the prompt.
    """
    line = path.read_text() if path.exists() else "broken"
    if line == "broken":
        raise ModelError(f"{path} is not a model. Train it again.")

    def script(prompt, count):
        if line == "prompted":
            return [f" {next(supply).lower()}\nand then" for _ in range(count)]
        text = line or next(supply)
        return [f"off\n{text}\nand then" if prompt else f"{text}\nand then"] * count

    corpus = "In the beginning was nothing much at all to speak of here."
    return scripted(script, corpus, running=line.startswith("Half trained"))


class HandClock(Clock):
    def __init__(self, start=None):
        self.wall, self.steady = start or time.time(), 1000.0

    def now(self):
        return self.wall

    def uptime(self):
        return self.steady

    def sleep(self, seconds):
        self.wall += seconds
        self.steady += seconds


class Stage(ExitStack):
    """The daemon's steps, taken one at a time on a HandClock."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.clock = folder, HandClock()
        self.ledger = self.enter_context(Ledger(folder, self.clock, busy_timeout=0.05))
        self.ledger.rows("PRAGMA synchronous = OFF")  # No test cuts the power.
        self.queue = PostQueue(folder / "rhapsode.toml", self.ledger)
        (folder / "model.h5").touch()

    def set_up(self, *servers, **settings):
        for server in servers:
            server.accept_duplicates = True
        write_credentials(self.folder, *servers)
        write_config(self.folder, **{"post_to": [server.name for server in servers] or None, **settings})
        self.restart()
        return self

    def restart(self):
        config = load_config(self.folder)
        self.bots = [Bot(self.ledger, bot, len(config.bots)) for bot in config.bots.values()]
        self.steps = []
        for bot in self.bots:
            self.steps += [connection.keep_connected for connection in bot.connections]
            self.steps.append(bot.step)
            self.steps += [
                Listener(bot, connection).step for connection in bot.connections if bot.config.replies
            ]
            self.steps += [sender.step for sender in bot.senders]

    def run(self, seconds=0, watch=lambda: None):
        """Do all that is due now and in the coming seconds. `watch` is called after each round."""
        end = self.clock.steady + seconds
        for _ in range(100_000):
            wait = min([step() for step in self.steps], default=math.inf)
            watch()
            if wait > 0 and self.clock.steady >= end:
                return
            if wait > 0:
                self.clock.sleep(min(wait + 0.001, end - self.clock.steady + 0.001))
        raise AssertionError("the bots never came to rest")

    def times_of_posts(self, server, seconds):
        """Run, and return how many seconds in each new post reached the server."""
        start, before, times = self.clock.steady, len(server.posts), []

        def watch():
            times.extend([round(self.clock.steady - start)] * (len(server.posts) - before - len(times)))

        self.run(seconds, watch)
        return times

    def states(self, service="mastodon"):
        return [
            each.state
            for entry in self.queue.everything()
            for each in entry.deliveries
            if each.service == service
        ]

    def health(self):
        with self.ledger.lock("daemon"):
            return check_health(self.queue.config, self.ledger)


def add_history(ledger, rows, owner="bot:kjv"):
    """So many posts from long ago, each with its slot and its delivery."""
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1) INSERT INTO"
    for table in (
        "slots SELECT i, ?2, i, 0, ''",
        "posts (id, owner, stage, text, repeat_key, generated, chosen, created, frozen)"
        " SELECT i, ?2, 'queued', hex(randomblob(100)), hex(randomblob(100)),"
        ' 1, i % 2, i, \'{"text": ""}\'',
        "deliveries (post, owner, service, state, account, slot, attempted, remote_id)"
        " SELECT i, ?2, 'mastodon', iif(i % 10, 'sent', 'skipped'), 'old', i, i, i",
    ):
        ledger.change(f"{counting} {table} FROM n", rows, owner)


def script_models(monkeypatch):
    supply = sentences()
    monkeypatch.setattr(rhapsode, "load", lambda path: model_in(path, supply))


@pytest.fixture(name="stage")
def stage_fixture(tmp_path, monkeypatch):
    script_models(monkeypatch)
    with Stage(tmp_path) as stage:
        yield stage


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@contextmanager
def process(folder, *arguments, log="log.txt", stdin=""):
    """`rhapsode ARGUMENTS` as a process of its own, logging to a file in the folder."""
    with (folder / log).open("ab") as sink:
        command = [sys.executable, "-m", "rhapsode", *map(str, arguments)]
        child = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=sink, stderr=sink)
    try:
        child.stdin.write(stdin.encode())
        child.stdin.close()
        yield child
    finally:
        child.kill()
        child.wait()
