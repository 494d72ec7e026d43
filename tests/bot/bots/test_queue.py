"""`rhapsode queue`, `status` and `run --once`."""

import json
import time

import pytest

from bots import HOUR, HandClock, script_models, write_config
from rhapsode.errors import UsageError
from rhapsode.text.fingerprints import Fingerprints
from rhapsode_bot.bots.queue import open_queue
from rhapsode_bot.ledger import database
from servers import Fault, write_credentials


@pytest.fixture
def clock(monkeypatch):
    clock = HandClock()
    monkeypatch.setattr(database, "Clock", lambda: clock)
    return clock


@pytest.fixture(autouse=True)
def folder(tmp_path, mastodon, monkeypatch):
    script_models(monkeypatch)
    (tmp_path / "model.h5").touch()
    write_credentials(tmp_path, mastodon)
    write_config(tmp_path, post_to=["mastodon"], banned_words=["turnip"])
    return tmp_path


def listed(cli, *options):
    return json.loads(cli("queue", "list", "--json", *options).out)


def test_the_owners_text_may_mention_and_link_and_a_link_counts_as_23(cli, mastodon):
    text = f"Thanks, @ann! It's '; DROP TABLE posts; -- #news https://example.org/{'a' * 600}"
    assert cli("queue", "add", text).out == "1\n"
    (post,) = listed(cli)
    assert (post["id"], post["text"], post["deliveries"]) == (1, text, {"mastodon": "pending"})
    assert cli("run", "--once").status == 0
    assert (mastodon.texts, listed(cli)) == ([text], [])
    assert listed(cli, "--all")[0]["deliveries"] == {"mastodon": "sent"}
    assert f"{mastodon.url}/@kjv/" in cli("queue", "list", "--all").out


@pytest.mark.parametrize(
    ("settings", "text", "words"),
    [
        ({"post_to": ["x"]}, "あ" * 193, "it counts as 386, and the limit is 280"),
        ({"post_to": ["mastodon"], "content_warning": "ten  signs"}, "a" * 495, "it counts as 505"),
        ({"post_to": ["bluesky"], "suffix": "#bot"}, "a" * 298, "it counts as 303"),
        ({"banned_words": ["turnip"]}, "A T u r n i p for you.", "banned word"),
        ({}, " \n ", "empty"),
        ({}, "a" * 100_000, "100,000 characters"),
    ],
    ids=["x", "warning", "suffix", "banned", "empty", "huge"],
)
def test_a_text_that_cannot_go_out_is_refused(cli, folder, settings, text, words):
    write_config(folder, **settings)
    assert words in cli("queue", "add", text).refusal()
    assert listed(cli, "--all") == []


def test_the_servers_own_limit_counts_and_a_server_that_is_down_stops_nothing(cli, mastodon):
    mastodon.max_characters = 1000
    assert cli("queue", "add", "a" * 900).status == 0
    mastodon.down = Fault.UNAVAILABLE
    assert cli("queue", "add", "Short enough.").status == 0


def test_a_post_that_proves_too_long_is_reported_and_can_be_edited(cli, mastodon, clock):
    cli("queue", "add", "Longer than the server now allows.")
    mastodon.max_characters = 20
    assert cli("run", "--once").status == 1
    assert "too long for mastodon" in cli("status").out
    assert cli("queue", "edit", 1, "Shorter.").status == 0
    assert (cli("run", "--once").status, mastodon.texts) == (0, ["Shorter."])


def test_a_repeat_is_refused_until_the_first_is_rejected(cli):
    cli("queue", "add", "Good morning.")
    assert "repeats post 1" in cli("queue", "add", "good morning!").refusal()
    cli("queue", "reject", 1)
    assert cli("queue", "add", "good morning!").status == 0
    assert "repeats post 2" in cli("queue", "approve", 1).refusal()


def test_a_models_text_meets_every_guard_even_when_a_person_queues_it(folder):
    verse = "In the beginning was nothing much at all to speak of here."
    corpus = Fingerprints.of([verse])
    with open_queue(folder) as queue:
        with pytest.raises(UsageError, match="mentions someone"):
            queue.add("Hello, @ann.", corpus=corpus)
        with pytest.raises(UsageError, match="copies the corpus"):
            queue.add(verse, corpus=corpus)
        assert queue.add("Something new.", corpus=corpus).generated
        assert not queue.add(verse).generated and not queue.add("Hello, @ann.").generated


def test_review_from_the_command_line(cli, folder, mastodon, clock):
    write_config(folder, post_to=["mastodon"], review=True, banned_words=["turnip"])
    cli("run", "--once")
    assert [post["stage"] for post in listed(cli)] == ["candidate"] * 5
    assert "banned word" in cli("queue", "edit", 2, "A turnip.").refusal()
    assert "still has to be approved" in cli("queue", "edit", 2, "Better words.").err
    assert cli("queue", "approve", 2).status == cli("queue", "reject", 1, 3).status == 0
    assert cli("queue", "more", 2).out.count("candidate") == 2
    clock.sleep(HOUR)
    cli("run", "--once")
    assert mastodon.texts == ["Better words."]
    assert "frozen" in cli("queue", "edit", 2, "Too late.").refusal()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["approve", 7], "no post 7"),
        (["reject", 10**30], "no post"),
        (["resolve", 1, "sent"], "pending on mastodon"),
        (["more", 500], "1 to 20"),
        (["list", "--bot", "kvj"], "no bot"),
    ],
)
def test_mistakes_get_one_line(cli, arguments, words):
    cli("queue", "add", "Waiting.")
    assert words in cli("queue", *arguments).refusal()


def test_bot_is_needed_only_to_add_among_several(cli, folder):
    write_config(folder, bots=("one", "two"))
    assert "--bot" in cli("queue", "add", "Hello.").refusal()
    assert "only rehearse" in cli("queue", "add", "Hello.", "--bot", "two").err
    assert (len(listed(cli)), listed(cli, "--bot", "one")) == (1, [])
    assert cli("queue", "reject", 1).status == 0


def test_a_folder_with_nothing_in_it_is_left_that_way(cli, folder):
    (folder / "rhapsode.toml").unlink()
    for command in (["status"], ["queue", "list"], ["run"]):
        assert "rhapsode init" in cli(*command).refusal()
    assert not list(folder.glob("rhapsode.db*"))


def test_once_posts_what_is_due_and_then_asks_no_server(cli, mastodon):
    assert cli("run", "--once").status == 0
    asked = len(mastodon.requests)
    again = cli("run", "--once")
    assert (again.status, len(mastodon.posts), len(mastodon.requests)) == (0, 1, asked)
    assert "next slot at" in again.err


def test_once_waits_out_the_pause_between_two_bots_on_one_account(cli, folder, mastodon):
    write_config(folder, bots=("one", "two"), post_to=["mastodon"], every="1s")
    assert (cli("run", "--once").status, len(mastodon.posts)) == (0, 2)


def test_a_rehearsal_needs_no_credentials(cli, folder):
    (folder / "credentials.py").unlink()
    write_config(folder)
    ran = cli("run", "--once")
    assert (ran.status, "post_to" in ran.err) == (0, True)
    assert "rehearsal, not posted: The shepherd carried" in ran.err


def test_a_missing_model_is_one_line_unless_another_bot_can_work(cli, folder, mastodon):
    write_config(folder, model="gone.h5")
    assert "gone.h5" in cli("run").refusal()
    write_config(folder, bots={"one": {"model": "gone.h5"}, "two": {}}, post_to=["mastodon"])
    assert (cli("run", "--once").status, len(mastodon.posts)) == (1, 1)


def test_status_of_a_bot_that_cron_starts(cli, mastodon, clock):
    assert "daemon is not running" in cli("status").out
    cli("run", "--once")
    ran = cli("status")
    assert (ran.status, mastodon.texts[0] in ran.out, f"{mastodon.url}/@kjv/" in ran.out) == (0, True, True)
    (bot,) = json.loads(cli("status", "--json").out)["bots"]
    assert bot["next_slot"].startswith(time.strftime("%Y-%m-%dT%H:%M", time.gmtime(clock.wall + HOUR)))
    assert (bot["last_post"]["text"], bot["services"][0]["state"]) == (mastodon.texts[0], "ok")
    clock.sleep(3 * HOUR)
    ran = cli("status")
    assert (ran.status, "was missed" in ran.out) == (1, True)


def test_a_held_post_needs_a_person_until_it_is_resolved(cli, folder, mastodon, clock):
    write_config(folder, post_to=["mastodon"], every="7d")
    mastodon.script(Fault.DROPPED)
    assert cli("run", "--once").status == 1
    clock.sleep(25 * HOUR)
    assert "is held" in cli("run", "--once").err
    assert (cli("status").status, listed(cli)[0]["deliveries"]) == (1, {"mastodon": "held"})
    assert cli("queue", "resolve", 1, "resend").status == cli("run", "--once").status == 0
    assert (cli("status").status, len(mastodon.posts)) == (0, 1)


@pytest.mark.parametrize("fault", [Fault.UNAUTHORISED, Fault.DROPPED, Fault.REFUSED, Fault.NONE])
def test_no_secret_reaches_the_log_the_status_or_the_ledger(cli, folder, server, fault):
    write_credentials(folder, server)
    write_config(folder, post_to=[server.name])
    server.script(fault)
    log = cli("run", "--once", "--verbose").err
    assert "is being sent" in log
    assert all(line[:4].isdigit() for line in log.splitlines())
    shown = log + cli("status", "--json").out + (folder / "rhapsode.db").read_bytes().decode("latin-1")
    secrets = [value for key, value in server.credentials.items() if not key.endswith(("server", "handle"))]
    assert not [secret for secret in secrets if secret in shown]


def test_queuing_says_when_the_post_can_go_and_what_sends_it(cli):
    cli("run", "--once")
    slot = cli("status").out.partition("next slot")[2].splitlines()[0].strip()
    assert f"next slot is at {slot}. No daemon is running" in cli("queue", "add", "Good morning.").err
