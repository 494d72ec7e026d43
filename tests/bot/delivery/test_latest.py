"""A ledger that was lost, or restored from a backup: the account is asked before anything is sent."""

import json
import shutil
from datetime import timedelta

import pytest

from bots import HOUR, HandClock, samples, script_models, stage_fixture, write_config  # noqa: F401
from rhapsode_bot.clock import moment
from rhapsode_bot.ledger import database
from servers import Answer, Fault, write_credentials
from servers.base import iso

NOTICES = ["The first notice.", "The second notice.", "The third notice.", "The fourth notice."]


class Host:
    """A folder from which `run --once` is started, and a clock that its server shares."""

    def __init__(self, cli, folder, server, clock):
        self.cli = cli
        self.folder = folder
        self.server = server
        self.clock = clock

    def set_up(self, **settings):
        write_config(self.folder, **{"post_to": [self.server.name], "every": "6h", **settings})

    def run(self, after=0):
        self.clock.sleep(after)
        ran = self.cli("run", "--once")
        assert ran.status == 0, ran.err

    def lose_ledger(self):
        (self.folder / "rhapsode.db").unlink()

    def back_up(self):
        shutil.copy(self.folder / "rhapsode.db", self.folder / "backup")

    def restore(self):
        shutil.copy(self.folder / "backup", self.folder / "rhapsode.db")

    def states(self):
        listed = json.loads(self.cli("queue", "list", "--all", "--json").out)
        return [post["deliveries"].get(self.server.name) for post in listed]


@pytest.fixture
def host_of(cli, tmp_path, monkeypatch):
    script_models(monkeypatch)
    (tmp_path / "model.h5").touch()
    clock = HandClock()
    monkeypatch.setattr(database, "Clock", lambda: clock)

    def make(server):
        store = server.store
        monkeypatch.setattr(
            server,
            "store",
            lambda text, time=None, **details: store(text, time or moment(clock.now()), **details),
        )
        server.accept_duplicates = True
        write_credentials(tmp_path, server)
        host = Host(cli, tmp_path, server, clock)
        host.set_up()
        return host

    return make


def test_with_the_ledger_lost_after_every_run_the_account_keeps_the_pace(host_of, server):
    host = host_of(server)
    counts = []
    for hours in (0, 0, 1, 4, 1.1, 0.1):
        host.run(after=hours * HOUR)
        host.lose_ledger()
        counts.append(len(server.posts))
    assert counts == [1, 1, 1, 1, 2, 2]


def test_a_restored_backup_sends_nothing_again_and_keeps_the_pace(host_of, server):
    host = host_of(server)
    for text in NOTICES:
        host.cli("queue", "add", text)
    host.back_up()
    for _ in range(3):
        host.run(after=6 * HOUR)
    host.restore()
    host.run(after=HOUR)
    assert (server.texts, host.states()) == (NOTICES[:3], ["sent", "sent", "sent", "pending"])
    host.run(after=5 * HOUR)
    assert server.texts == NOTICES


def test_a_backup_from_more_than_a_page_ago_sends_nothing_again(host_of, mastodon):
    host = host_of(mastodon)
    host.cli("queue", "add", NOTICES[0])
    for text in [NOTICES[0], *(f"Post number {number}." for number in range(90))]:
        host.clock.sleep(HOUR)
        mastodon.store(text, app=mastodon.app)
    host.run(after=7 * HOUR)
    assert (mastodon.texts.count(NOTICES[0]), host.states()) == (1, ["sent", "sent"])


def test_a_candidate_from_a_backup_is_not_sent_again_when_it_is_approved_again(host_of, mastodon):
    host = host_of(mastodon)
    host.set_up(review=True)
    host.run()
    host.back_up()
    for _ in range(2):
        host.cli("queue", "approve", 1)
        host.run(after=7 * HOUR)
        assert (len(mastodon.posts), host.states()[0]) == (1, "sent")
        host.restore()


@pytest.mark.parametrize("hours_ahead", [0, 5])
def test_a_restored_backup_answers_no_mention_again(host_of, mastodon, hours_ahead):
    def answers():
        for _ in range(2):  # To read the mentions, and after the account's pause.
            host.run(after=600)
        return len([post for post in mastodon.posts if post.reply_to])

    host = host_of(mastodon)
    host.set_up(replies=True)
    mastodon.clock_ahead = timedelta(hours=hours_ahead)
    assert answers() == 0
    host.back_up()
    mastodon.mention("what of the harvest?", created_at=iso(moment(host.clock.now())))
    assert answers() == 1
    host.restore()
    assert answers() == 1
    host.clock.sleep(1)
    mastodon.mention("and what of the vines?", created_at=iso(moment(host.clock.now())))
    assert answers() == 2


def test_a_restored_cron_bot_does_not_fill_a_slot_twice(host_of, x):
    host = host_of(x)
    host.set_up(every=None, cron="0 * * * *")
    host.run(after=HOUR / 2 - host.clock.now() % HOUR + HOUR)
    host.back_up()
    host.run(after=HOUR / 2)
    x.posts[0].time -= timedelta(seconds=1)
    host.restore()
    host.run(after=HOUR * 0.9)
    assert len(x.posts) == 1
    host.run(after=HOUR * 0.1)
    assert len(x.posts) == 2


def test_what_the_owner_wrote_in_another_app_and_replies_do_not_hold_the_bot_back(host_of, mastodon):
    host = host_of(mastodon)
    mastodon.store("Written by hand.")
    mastodon.store("@ann An answer.", app=mastodon.app, reply_to="5")
    host.run(after=60)
    assert len(mastodon.posts) == 3


def test_where_no_app_is_shown_an_owner_who_posts_often_holds_the_bot_back_only_once(host_of, x):
    host = host_of(x)
    for hour in range(14):
        x.store(f"By hand, at hour {hour}.")
        host.run(after=HOUR / 2)
        host.run(after=HOUR / 2 - 400)
        host.clock.sleep(400 if hour % 2 else 0)
    assert len(x.posts) == 14 + 2


def test_an_older_post_with_another_link_is_another_post(host_of, mastodon):
    host = host_of(mastodon)
    mastodon.store("Read this: https://example.org/one")
    host.clock.sleep(60)
    host.cli("queue", "add", "Read this: https://example.net/two")
    host.run()
    assert len(mastodon.posts) == 2


def test_nothing_is_sent_until_the_account_has_been_read(stage, mastodon, monkeypatch):
    mastodon.store("Sent just before the ledger was lost.", app=mastodon.app)
    route = mastodon.route
    with monkeypatch.context() as patch:
        broken = Answer(500, {"error": "No timeline"})
        patch.setattr(mastodon, "route", lambda r: broken if r.path.endswith("7/statuses") else route(r))
        stage.set_up(mastodon).run(60)
    assert (mastodon.attempts, stage.states()) == ([], ["pending"])
    assert stage.times_of_posts(mastodon, HOUR)[0] > 0.85 * HOUR


def test_a_post_whose_answer_was_lost_does_not_move_the_schedule(stage, mastodon):
    mastodon.script(Fault.STORED_THEN_504)
    stage.set_up(mastodon).run()
    mastodon.posts[0].time += timedelta(minutes=10)
    stage.clock.sleep(HOUR / 2)
    stage.restart()
    assert stage.times_of_posts(mastodon, HOUR) == [HOUR / 2]


def test_the_pipe_with_a_lost_ledger_repeats_nothing_and_keeps_its_pause(host_of, server):
    host = host_of(server)
    one, two = "The potter sold the lamps.", "A stranger came by the river."
    host.cli("post", stdin=samples(one))
    host.lose_ledger()
    assert host.cli("post", stdin=samples(one, two)).status == 0
    assert server.texts == [one, two]
    assert (server.posts[1].time - server.posts[0].time).total_seconds() == pytest.approx(1200, abs=3)
