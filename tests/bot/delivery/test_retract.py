"""`rhapsode queue retract`: a post is deleted everywhere, whatever fails on the way."""

import pytest

from bots import HOUR, samples, stage_fixture  # noqa: F401
from rhapsode.errors import UsageError
from rhapsode_bot.ledger import deliveries
from rhapsode_bot.services.mastodon import MastodonService
from servers import Fault, write_credentials


class Killed(BaseException):
    pass


def die(*_, **__):
    raise Killed


def test_it_deletes_from_every_service_and_says_so(stage, cli, mastodon, x, bluesky):
    stage.set_up(mastodon, x, bluesky).run(HOUR + 1)
    kept = mastodon.texts[1:]
    for _ in range(2):
        ran = cli("queue", "retract", 1)
        assert (ran.status, ran.err.count("Post 1 is deleted from")) == (0, 3)
    assert mastodon.texts == x.texts == bluesky.texts == kept
    assert stage.queue.get(1).as_json()["deliveries"] == dict.fromkeys(
        ["mastodon", "x", "bluesky"], "retracted"
    )
    assert stage.health().problems == ()


def test_the_text_is_never_offered_or_sent_again(stage, mastodon):
    (stage.folder / "model.h5").write_text(text := "The only line that I know.")
    stage.set_up(mastodon).run()
    stage.queue.retract(1)
    stage.run(2 * HOUR)
    for action in (lambda: stage.queue.approve(1), lambda: stage.queue.add(text)):
        with pytest.raises(UsageError):
            action()
    assert (mastodon.posts, len(mastodon.attempts)) == ([], 1)


@pytest.mark.parametrize("finisher", ["daemon", "command"])
def test_a_service_that_is_down_is_named_and_finished_later(stage, cli, mastodon, x, finisher):
    stage.set_up(mastodon, x).run()
    x.down = Fault.UNAVAILABLE
    ran = cli("queue", "retract", 1)
    assert (ran.status, mastodon.posts, len(x.posts)) == (1, [], 1)
    assert "is deleted from mastodon" in ran.err and "not deleted from x yet" in ran.err
    stage.run(60)
    assert any("not deleted from x" in problem for problem in stage.health().problems)
    x.down = None
    if finisher == "daemon":
        stage.run(HOUR / 2)
    else:
        assert cli("queue", "retract", 1).status == 0
    assert (x.posts, stage.states("x")) == ([], ["retracted"])


@pytest.mark.parametrize(("victim", "name"), [(MastodonService, "delete"), (deliveries, "close")])
def test_a_crash_on_either_side_of_the_request_is_made_good(stage, mastodon, monkeypatch, victim, name):
    stage.set_up(mastodon).run()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(victim, name, die)
        stage.queue.retract(1)
    stage.restart()
    stage.run()
    assert (mastodon.posts, stage.states()) == ([], ["retracted"])


def test_a_post_that_lands_after_it_was_retracted_is_deleted(stage, cli, mastodon):
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon).run(10)
    assert "may yet land" in cli("queue", "retract", 1).refusal()
    mastodon.store(mastodon.attempts[0].params["status"])
    stage.run(400)
    assert (mastodon.posts, stage.states()) == ([], ["retracted"])


@pytest.mark.parametrize(
    ("fault", "state"), [(Fault.STORED_THEN_504, "retracted"), (Fault.DROPPED, "skipped")]
)
def test_an_unknown_outcome_is_settled_with_no_daemon(stage, mastodon, fault, state):
    mastodon.script(fault)
    stage.set_up(mastodon).run()
    stage.clock.sleep(400)
    stage.queue.retract(1)
    assert (mastodon.posts, stage.states()) == ([], [state])


def test_a_service_that_has_not_had_the_post_never_gets_it(stage, mastodon, x):
    x.down = Fault.UNAVAILABLE
    stage.set_up(mastodon, x).queue.add("A notice.")
    stage.run()
    stage.queue.retract(1)
    x.down = None
    stage.run(HOUR / 2)
    assert (mastodon.posts, x.attempts, stage.states("x")) == ([], [], ["skipped"])


def test_another_accounts_keys_do_not_pass_for_a_deletion(stage, cli, mastodon):
    stage.set_up(mastodon).run()
    with type(mastodon)() as other:
        write_credentials(stage.folder, other)
        assert "another account" in cli("queue", "retract", 1).refusal()
    assert (len(mastodon.posts), stage.states()) == (1, ["retracting"])


def test_a_post_that_cannot_be_found_is_left_to_the_owner(stage, cli, x):
    x.script(Fault.DROPPED, Fault.DUPLICATE)  # It counts as sent, with no id.
    stage.set_up(x).run(400)
    assert "Delete it there by hand" in cli("queue", "retract", 1).refusal()
    assert "retracted" in cli("queue", "resolve", 1, "resend").refusal()
    cli("queue", "resolve", 1, "skip")
    assert stage.health().problems == ()


def test_a_post_of_the_pipe_needs_no_config(cli, tmp_path, bluesky):
    write_credentials(tmp_path, bluesky)
    cli("post", stdin=samples("The potter sold the lamps."))
    assert (cli("queue", "retract", 1).status, len(bluesky.attempts), bluesky.posts) == (0, 1, [])


def test_what_was_never_sent_is_rejected_instead(stage, cli, mastodon):
    stage.set_up(mastodon).queue.add("A notice.")
    assert "queue reject 1" in cli("queue", "retract", 1).refusal()


def test_a_deletion_that_cannot_succeed_can_be_given_up(stage, cli, mastodon):
    stage.set_up(mastodon).run()
    mastodon.down = Fault.UNAVAILABLE
    assert "queue resolve 1 skip" in cli("queue", "retract", 1).err
    assert cli("queue", "resolve", 1, "skip").status == 0
    assert stage.states() == ["skipped"]
