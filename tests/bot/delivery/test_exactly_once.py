"""Never twice, whatever happens: a state machine over the ledger, and a short soak of real daemons."""

import json
import subprocess
import sys
import uuid
from collections import Counter, deque
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from bots import DAY, HOUR, Stage, script_models, sentences
from rhapsode.errors import UsageError
from rhapsode_bot import lengths, services
from rhapsode_bot.delivery.sender import MOST_LOOKUPS
from rhapsode_bot.services.base import Account, NeedsOwner, OwnPost, Receipt, TryLater, UnknownOutcome


class Killed(BaseException):
    pass


# What the client sees, and how many seconds later the post is stored, if at all.
FAULTS = [(error, delay) for error in (UnknownOutcome, Killed) for delay in (0, 290, None)]
FAULTS += [(TryLater, None), (NeedsOwner, None)]


class ForgetfulService:
    """One account on a server that ignores keys and takes any duplicate."""

    def __init__(self, clock):
        self.clock, self.faults, self.blind = clock, deque(), 0
        self.stored = []  # When each post shows, and its text.

    def account(self):
        return Account("mastodon:1", "@kjv")

    def limit(self):
        return lengths.MASTODON

    def new_key(self):
        return str(uuid.uuid4())

    def send(self, post, key):
        error, delay = self.faults.popleft() if self.faults else (None, 0)
        if delay is not None:
            self.stored.append((self.clock.steady + delay, post.text))
        if error:
            raise error("It went wrong.")
        return Receipt(str(len(self.stored)), "")

    def latest_posts(self, since):
        shown = [
            (number, text) for number, (at, text) in enumerate(self.stored, 1) if at <= self.clock.steady
        ]
        return [OwnPost(Receipt(str(number), ""), text, None) for number, text in reversed(shown)]

    def find(self, post, key, attempted, known):
        if self.blind:
            self.blind -= 1
            raise TryLater("No timeline.")
        for number, (shown, text) in enumerate(self.stored, 1):
            if shown <= self.clock.steady and text == post.text and str(number) not in known:
                return Receipt(str(number), "")
        return None


class Deliveries(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        patch = self.stack.enter_context(pytest.MonkeyPatch.context())
        self.stage = self.stack.enter_context(Stage(Path(self.stack.enter_context(TemporaryDirectory()))))
        self.service, self.texts = ForgetfulService(self.stage.clock), sentences()
        script_models(patch)
        patch.setattr(services, "connect", lambda *_: self.service)
        self.stage.set_up(bots=("one", "two"), post_to=["mastodon"])

    def run(self, seconds):
        try:
            self.stage.run(seconds)
        except Killed:
            self.stage.restart()

    @rule(
        faults=st.lists(st.sampled_from(FAULTS), max_size=3), seconds=st.sampled_from([0, 40, 295, 320, HOUR])
    )
    def work(self, faults, seconds):
        self.service.faults.extend(faults)
        self.run(seconds)

    @rule(bot=st.sampled_from(["one", "two"]))
    def queue(self, bot):
        self.stage.queue.add(f"Notice: {next(self.texts)}", bot)

    @rule(post=st.integers(1, 6), edit=st.booleans())
    def change_mind(self, post, edit):
        with suppress(UsageError):
            if edit:
                self.stage.queue.edit(post, f"Edited: {next(self.texts)}")
            else:
                self.stage.queue.reject(post)

    @rule(looks=st.sampled_from([1, MOST_LOOKUPS]))
    def lose_the_timeline(self, looks):
        self.service.blind = looks

    @rule(seconds=st.sampled_from([-DAY, -200, 200, HOUR, 2 * DAY]), restart=st.booleans())
    def jump_the_clock(self, seconds, restart):
        self.stage.clock.wall += seconds
        if restart:
            self.stage.restart()

    @rule()
    def resolve_truthfully(self):
        for entry in self.stage.queue.waiting():
            if entry.deliveries[0].state == "held":
                self.stage.queue.resolve(entry.id, "sent" if self.copies()[entry.text] else "resend")

    def copies(self):
        return Counter(text for _, text in self.service.stored)

    @invariant()
    def the_ledger_agrees_with_the_server(self):
        copies, entries = self.copies(), self.stage.queue.everything()
        assert set(copies) <= {entry.text for entry in entries}
        for entry in entries:
            allowed = {"sent": {1}, "unknown": {0, 1}, "held": {0, 1}}.get(entry.deliveries[0].state, {0})
            assert copies[entry.text] in allowed, entry

    def teardown(self):
        """Once the trouble ends, everything that a person queued gets through."""
        with self.stack:
            self.service.faults.clear()
            self.service.blind = 0
            self.stage.restart()
            for _ in range(40):
                chosen = [entry for entry in self.stage.queue.everything() if entry.chosen]
                if all(entry.stage == "rejected" or entry.deliveries[0].state == "sent" for entry in chosen):
                    break
                self.resolve_truthfully()
                self.run(HOUR)
            else:
                raise AssertionError(f"some never went out: {chosen}")
            self.the_ledger_agrees_with_the_server()


TestDeliveries = Deliveries.TestCase
TestDeliveries.settings = settings(
    max_examples=20, stateful_step_count=20, deadline=None, derandomize=True, database=None
)


def test_a_short_soak(model_path):
    soak = Path(__file__).parents[3] / "benchmarks/soak.py"
    options = ["--posts", "12", "--kills", "3", "--bots", "6", "--timeout", "0.2", "--model", model_path]
    ran = subprocess.run([sys.executable, soak, *options], capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    figures = json.loads(ran.stdout)
    assert (figures["queued posts delivered"], figures["duplicates"], figures["left unknown"]) == (12, 0, 0)
    assert figures["kills"] >= 3
    assert figures["failed requests"] > 0
