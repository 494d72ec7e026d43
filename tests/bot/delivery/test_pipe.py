"""`rhapsode post`, which is `twitter.py`."""

import json
import re
import signal
from contextlib import ExitStack, suppress
from itertools import pairwise

import pytest

from bots import HandClock, process, samples, script_models, wait_for, write_config
from rhapsode_bot.bots.queue import open_queue
from rhapsode_bot.clock import Clock
from rhapsode_bot.ledger import database
from servers import Answer, Fault, write_credentials

ONE, TWO, THREE = "The potter sold the lamps.", "A stranger came by the river.", "Her brother mended nets."
NEW = "The weaver sang before dawn."


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The pipe's sleeps take no time."""
    clock = HandClock()
    monkeypatch.setattr(database, "Clock", lambda: clock)
    return clock


@pytest.fixture
def live(tmp_path, mastodon):
    mastodon.accept_duplicates = True
    write_credentials(tmp_path, mastodon)
    return mastodon


@pytest.fixture
def minutes(live, clock, monkeypatch):
    """The minute at which each post was stored."""
    times, store, start = [], live.store, clock.steady

    def timed(*arguments, **details):
        times.append(round((clock.steady - start) / 60))
        return store(*arguments, **details)

    monkeypatch.setattr(live, "store", timed)
    return times


@pytest.fixture
def interrupted(cli, live, clock, monkeypatch):
    """Ctrl-C came during the first pause."""

    def interrupt(seconds):
        if seconds > 0:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(SystemExit):
        patch.setattr(clock, "sleep", interrupt)
        cli("post", stdin=samples(ONE, TWO, THREE))
    assert live.texts == [ONE]


def states(cli):
    return [post["deliveries"] for post in json.loads(cli("queue", "list", "--all", "--json").out)]


def test_it_posts_to_every_service_in_the_credentials_and_names_them_first(
    cli, tmp_path, mastodon, x, bluesky
):
    write_credentials(tmp_path, mastodon, x, bluesky)
    ran = cli("post", "--every", "0s", stdin=samples(ONE, TWO))
    assert (ran.status, ran.out) == (0, "")
    assert mastodon.texts == x.texts == bluesky.texts == [ONE, TWO]
    assert mastodon.posts[0].visibility == "unlisted"
    assert ran.err.split(" sent ")[0].count("the account is @") == 3


def test_to_chooses_among_them(cli, tmp_path, mastodon, x):
    write_credentials(tmp_path, mastodon, x)
    assert cli("post", "--to", "x", stdin=samples(ONE)).status == 0
    assert (mastodon.requests, x.texts) == ([], [ONE])


def test_the_first_goes_at_once_and_the_rest_every_twenty_minutes_even_across_runs(cli, minutes):
    assert cli("post", stdin=samples(ONE, TWO, THREE)).status == 0
    assert cli("post", stdin=samples(NEW)).status == 0
    assert minutes == [0, 20, 40, 60]


def test_a_wait_is_put_down_to_the_pace_only_when_that_is_its_cause(cli, live):
    live.script(Fault.DROPPED)
    assert re.search(r"Waiting until [^,]*\n", cli("post", stdin=samples(ONE)).err)
    assert "to keep the account's posts apart" in cli("post", stdin=samples(TWO)).err


def test_status_tells_of_a_pipe_that_was_stopped(cli, live, interrupted):
    ran = cli("status")
    assert ran.status == 0 and "The pipe stopped with posts unsent. `twitter.py --resume`" in ran.out
    cli("post", "--resume")
    assert "pipe" not in cli("status").out


def test_a_lost_post_is_made_up_for_without_a_burst(cli, live, minutes):
    live.script(Fault.DROPPED, Fault.STORED_THEN_504)
    assert cli("post", stdin=samples(ONE, TWO)).status == 0
    assert (live.texts, minutes) == ([ONE, TWO], [5, 25])


def test_the_same_input_again_posts_nothing(cli, live):
    cli("post", "--every", "0s", stdin=samples(ONE, ONE, TWO))
    again = cli("post", "--every", "0s", stdin=samples(ONE.upper(), TWO))
    assert (again.status, live.texts) == (1, [ONE, TWO])
    assert "repeats an earlier post" in again.err


def test_without_credentials_it_prints_the_posts_and_says_how_to_go_live(cli, tmp_path):
    ran = cli("post", stdin=samples(ONE, TWO))
    assert "rhapsode login" in ran.refusal()
    assert (ran.out, list(tmp_path.iterdir())) == (f"{ONE}\n\n{TWO}\n\n", [])


def test_a_dry_run_asks_no_server_and_is_no_earlier_post(cli, live):
    ran = cli("post", "--dry-run", stdin=samples(ONE))
    assert (ran.status, ran.out, live.requests) == (0, f"{ONE}\n\n", [])
    assert "Nothing to resume" in cli("post", "--resume").err
    cli("post", stdin=samples(ONE))
    assert live.texts == [ONE]


def test_new_input_sets_the_last_runs_unsent_posts_aside(cli, live, interrupted):
    ran = cli("post", "--every", "0s", stdin=samples(NEW, THREE))
    assert (ran.status, live.texts) == (0, [ONE, NEW, THREE])
    assert "Set aside 2 unsent posts" in ran.err
    assert [each["mastodon"] for each in states(cli)] == ["sent", "skipped", "skipped", "sent", "sent"]
    assert cli("post", "--resume", "--every", "0s").status == 0
    assert live.texts == [ONE, NEW, THREE, TWO]


def test_resume_goes_on_and_bad_input_in_between_loses_nothing(cli, live, interrupted):
    assert cli("post", stdin="no terminator").status == 1
    assert cli("post", stdin=samples("Write to @somebody about it.")).status == 1
    assert cli("post", "--dry-run", stdin=samples(NEW)).status == 0
    assert [each["mastodon"] for each in states(cli)] == ["sent", "pending", "pending"]
    cli("queue", "reject", 2)
    assert cli("post", "--resume").status == 0
    assert live.texts == [ONE, THREE]


def test_a_daemon_does_not_send_the_pipes_posts(cli, live, interrupted, tmp_path, clock, monkeypatch):
    script_models(monkeypatch)
    (tmp_path / "model.h5").touch()
    write_config(tmp_path, post_to=["mastodon"])
    cli("queue", "add", NEW)
    clock.sleep(60)
    assert cli("run", "--once").status == 0
    assert live.texts == [ONE, NEW]


def test_it_obeys_the_configs_bot(cli, live, tmp_path):
    settings = {
        "suffix": "#bot",
        "content_warning": "verse",
        "visibility": "public",
        "banned_words": ["river"],
    }
    write_config(tmp_path, **settings)
    assert cli("post", stdin=samples(TWO, ONE)).status == 0
    (post,) = live.posts
    assert (post.text, post.content_warning, post.visibility) == (f"{ONE} #bot", "verse", "public")


def test_a_word_banned_since_the_run_began_stops_its_post(cli, live, interrupted, tmp_path):
    write_config(tmp_path, banned_words=["river"])
    assert cli("post", "--resume").status == 1
    assert live.texts == [ONE, THREE]


def test_a_word_banned_during_a_pause_stops_its_post(cli, live, tmp_path, clock, monkeypatch):
    def ban_and_sleep(seconds):
        if live.posts and not (tmp_path / "rhapsode.toml").exists():
            write_config(tmp_path, banned_words=["river"])
        HandClock.sleep(clock, seconds)

    monkeypatch.setattr(clock, "sleep", ban_and_sleep)
    assert (cli("post", stdin=samples(ONE, TWO, THREE)).status, live.texts) == (1, [ONE, THREE])


@pytest.mark.parametrize("fault", [Fault.UNAVAILABLE, Fault.NO_CREDIT])
def test_a_failing_service_stops_no_other_and_is_left_for_resume(cli, tmp_path, mastodon, x, fault):
    write_credentials(tmp_path, mastodon, x)
    x.down = fault
    ran = cli("post", stdin=samples(ONE, TWO))
    assert (ran.status, mastodon.texts) == (1, [ONE, TWO])
    assert "2 sent on mastodon, 2 pending on x" in ran.err.splitlines()[-1]
    x.down = None
    assert cli("post", "--resume").status == 0
    assert mastodon.texts == x.texts == [ONE, TWO]


def test_a_refusal_is_a_failure_but_the_next_post_goes_out(cli, live):
    live.script(Fault.REFUSED)
    assert (cli("post", stdin=samples(ONE, TWO)).status, live.texts) == (1, [TWO])


@pytest.mark.parametrize(
    ("arguments", "stdin", "words"),
    [
        ([], "no terminator", "no NUL"),
        (["--every", "soon"], samples(ONE), "not a length of time"),
        (["--to", "mastadon"], samples(ONE), 'Did you mean "mastodon"'),
        (["--to", "x"], samples(ONE), "rhapsode login x"),
        (["--config", "other.toml"], samples(ONE), "is missing"),
        (["--resume", "--dry-run"], "", "do not go together"),
    ],
)
def test_bad_input_gets_one_line(cli, live, arguments, stdin, words):
    assert words in cli("post", *arguments, stdin=stdin).refusal()
    assert live.requests == []


def test_several_bots_need_a_choice(cli, live, tmp_path):
    write_config(tmp_path, bots={"one": {}, "two": {"suffix": "#two"}})
    assert "--bot" in cli("post", stdin=samples(ONE)).refusal()
    cli("post", "--bot", "two", stdin=samples(ONE))
    assert live.texts == [f"{ONE} #two"]


def test_two_live_pipes_share_the_pace_and_repeat_nothing(live, tmp_path):
    with ExitStack() as stack:
        pipes = [
            stack.enter_context(process(tmp_path, "post", "--every", "0.2s", stdin=samples(*texts)))
            for texts in ([ONE, TWO, THREE], [NEW, THREE])
        ]
        assert [pipe.wait(120) for pipe in pipes] == [0, 0]
    assert sorted(live.texts) == sorted([ONE, TWO, THREE, NEW])
    assert all((b.time - a.time).total_seconds() >= 0.2 for a, b in pairwise(live.posts))


def test_a_live_run_is_neither_set_aside_nor_resumed(cli, live, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "Clock", Clock)
    with process(tmp_path, "post", stdin=samples(ONE, TWO)) as first:
        wait_for(lambda: "Waiting until" in (tmp_path / "log.txt").read_text())
        assert "The pipe is running" in cli("status").out
        assert "Nothing to resume" in cli("post", "--resume").err
        assert "Set aside" not in cli("post", "--every", "0s", stdin=samples(NEW)).err
        first.send_signal(signal.SIGKILL)
        first.wait()
    assert cli("post", "--resume", "--every", "0s").status == 0
    assert live.texts == [ONE, NEW, TWO]


def test_under_review_it_makes_the_bots_candidates_and_posts_nothing(cli, tmp_path, mastodon, x, monkeypatch):
    script_models(monkeypatch)
    (tmp_path / "model.h5").touch()
    write_credentials(tmp_path, mastodon, x)
    write_config(tmp_path, review=True, post_to=["mastodon"])
    ran = cli("post", stdin=samples(ONE, TWO))
    assert (ran.status, "under review" in ran.err, mastodon.attempts) == (0, True, [])
    cli("queue", "approve", 2)
    cli("run", "--once")
    assert (mastodon.texts, x.requests) == ([TWO], [])
    assert "Leave out --to" in cli("post", "--to", "x", stdin=samples(NEW)).refusal()


def test_review_that_was_switched_on_since_holds_the_rest_of_a_run(cli, live, interrupted, tmp_path):
    write_config(tmp_path, review=True)
    assert (cli("post", "--resume").status, live.texts) == (0, [ONE])
    listed = json.loads(cli("queue", "list", "--json").out)
    assert [(post["bot"], post["stage"]) for post in listed] == [("kjv", "candidate")] * 2


def test_it_posts_where_the_bot_does_unless_told_otherwise(cli, tmp_path, mastodon, x):
    write_credentials(tmp_path, mastodon, x)
    write_config(tmp_path, post_to=["mastodon"], prefix="Lo:", review="replies")
    cli("post", stdin=samples(ONE))
    cli("post", "--to", "x", stdin=samples(TWO))
    assert (mastodon.texts, x.texts) == ([f"Lo: {ONE}"], [f"Lo: {TWO}"])


def test_it_keeps_the_quiet_hours(cli, tmp_path, clock, minutes):
    clock.wall += 23 * 3600 - 600 - clock.wall % 86_400 + 86_400
    write_config(tmp_path, quiet_hours="23:00-00:00")
    assert "when the quiet hours end" in cli("post", stdin=samples(ONE, TWO, THREE)).err
    assert minutes == [0, 70, 90]


@pytest.mark.parametrize("text", ["[bots.kjv]\nreview = yes\n", None])
def test_it_stops_when_its_config_breaks_or_goes(cli, live, tmp_path, clock, monkeypatch, text):
    path = write_config(tmp_path)

    def break_and_sleep(seconds):
        if live.posts:
            path.write_text(text) if text else path.unlink(missing_ok=True)
        HandClock.sleep(clock, seconds)

    monkeypatch.setattr(clock, "sleep", break_and_sleep)
    ran = cli("post", stdin=samples(ONE, TWO))
    assert (ran.status, live.texts, ran.err.count("Nothing is sent until")) == (1, [ONE], 1)


def test_a_clock_that_jumps_back_and_forward_does_not_cut_its_pause(cli, live, clock, minutes, monkeypatch):
    jumps = [86_400, -86_400]

    def jump_and_sleep(seconds):
        if live.posts and seconds > 0 and jumps:
            clock.wall += jumps.pop()
        HandClock.sleep(clock, seconds)

    monkeypatch.setattr(clock, "sleep", jump_and_sleep)
    cli("post", stdin=samples(ONE, TWO))
    assert minutes == [0, 20]


def test_the_bots_model_gives_the_copy_rule_unasked(cli, live, tmp_path, model_path):
    verse = "And God said, Let there be light: and there was light."
    assert verse in cli("post", "--dry-run", stdin=samples(verse, ONE)).out
    write_config(tmp_path, model=str(model_path))
    assert "copies the corpus" in cli("post", stdin=samples(verse, ONE)).err
    assert live.texts == [ONE]


@pytest.mark.parametrize("wish", ["retract", "give up"])
def test_resume_revives_nothing_that_the_owner_stopped(cli, tmp_path, mastodon, x, wish):
    write_credentials(tmp_path, mastodon, x)
    x.down = Fault.UNAVAILABLE
    if wish == "give up":
        mastodon.script(Answer(422, {"error": "Validation failed"}))
    cli("post", stdin=samples(ONE))
    mastodon.down = Fault.UNAVAILABLE
    cli("queue", *(["retract", 1] if wish == "retract" else ["resolve", 1, "skip"]))
    mastodon.down = x.down = None
    for arguments in ([], ["--resume"]):
        cli("post", *arguments, stdin=samples(NEW))
    assert ONE not in (x if wish == "retract" else mastodon).texts and NEW in x.texts


def test_it_sleeps_while_its_next_post_is_being_edited(cli, live, interrupted, tmp_path, clock, minutes):
    clock.sleep(3600)
    with open_queue(tmp_path) as queue:
        queue.begin_edit(2)
    cli("post", "--resume")
    assert minutes == [70, 90]
