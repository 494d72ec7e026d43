"""The rules of delivery, through the real clients, on servers that accept any duplicate."""

import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from bots import DAY, HOUR, stage_fixture  # noqa: F401
from rhapsode.errors import UsageError
from rhapsode_bot.ledger import LedgerError, deliveries
from rhapsode_bot.services.mastodon import MastodonService
from servers import Answer, Fault, write_credentials

SETTLED = 400  # Seconds: past ten of the default time-outs.


class Killed(BaseException):
    pass


def die(*_, **__):
    raise Killed


@pytest.mark.parametrize("fault", [Fault.STORED_THEN_504, Fault.STORED_THEN_DROPPED])
def test_a_post_stored_before_a_failure_is_not_sent_again(stage, server, fault):
    server.script(fault)
    stage.set_up(server).run(299)
    assert stage.states(server.name) == ["unknown"]
    stage.run(SETTLED)
    assert stage.states(server.name) == ["sent"]
    assert len(server.attempts) == len(server.posts) == 1
    assert stage.queue.history()[0].deliveries[0].url


@pytest.mark.parametrize("fault", [Fault.UNAVAILABLE, Fault.DROPPED])
def test_a_lost_post_is_sent_again_only_after_ten_time_outs_and_a_look(stage, mastodon, fault):
    mastodon.script(fault)
    assert stage.set_up(mastodon).times_of_posts(mastodon, SETTLED) == [300]
    assert len({request.headers["idempotency-key"] for request in mastodon.attempts}) == 1


def test_a_post_stored_long_after_the_client_gave_up_has_one_copy(stage, mastodon):
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon).run(280)
    mastodon.store(mastodon.attempts[0].params["status"])
    stage.run(SETTLED)
    assert (len(mastodon.posts), stage.states()) == (1, ["sent"])


def test_a_repeated_key_answered_with_500_leaves_one_copy(stage, mastodon):
    stage.set_up(mastodon)
    mastodon.accept_duplicates, mastodon.repeated_key_is_500 = False, True
    mastodon.script(Answer(500, {"error": "Internal"}, stored=True))
    stage.run(2 * SETTLED)
    assert (len(mastodon.posts), stage.states()) == (1, ["sent"])


def test_the_delivery_and_its_key_are_on_disk_before_the_request(stage, mastodon, monkeypatch):
    seen, send = [], MastodonService.send

    def spy(service, post, key):
        with closing(sqlite3.connect(stage.ledger.path)) as other:
            seen.append(other.execute("SELECT state, key FROM deliveries").fetchall() == [("unknown", key)])
        return send(service, post, key)

    monkeypatch.setattr(MastodonService, "send", spy)
    stage.set_up(mastodon).run()
    assert seen == [True]


@pytest.mark.parametrize(("victim", "name"), [(MastodonService, "send"), (deliveries, "sent")])
def test_a_crash_on_either_side_of_the_request_leaves_one_copy(stage, mastodon, monkeypatch, victim, name):
    stage.set_up(mastodon)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(victim, name, die)
        stage.run()
    stage.restart()
    stage.run(SETTLED)
    assert (len(mastodon.posts), stage.states()) == (1, ["sent"])


def test_a_flaky_timeline_is_asked_until_it_answers(stage, mastodon):
    mastodon.script(Fault.STORED_THEN_504)
    stage.set_up(mastodon).run(10)
    mastodon.script_reads(*[Fault.UNAVAILABLE, Fault.NONE] * 20)  # Each look fails; the server is up.
    stage.run(HOUR / 2)
    assert (stage.states(), len(mastodon.faults_served)) == (["sent"], 21)


def hold(stage, mastodon, fault, monkeypatch):
    route = mastodon.route
    mastodon.script(fault)
    stage.set_up(mastodon).run()
    with monkeypatch.context() as patch:
        broken = Answer(500, {"error": "No timeline"})
        patch.setattr(mastodon, "route", lambda r: broken if r.path.endswith("7/statuses") else route(r))
        stage.run(HOUR / 2)
    assert stage.states() == ["held"]


@pytest.mark.parametrize(
    ("fault", "verdict", "state", "copies"),
    [
        (Fault.STORED_THEN_504, "sent", "sent", 1),
        (Fault.DROPPED, "resend", "sent", 1),
        (Fault.DROPPED, "skip", "skipped", 0),
    ],
)
def test_a_look_up_that_stays_incomplete_is_held_for_a_person(
    stage, mastodon, monkeypatch, fault, verdict, state, copies
):
    hold(stage, mastodon, fault, monkeypatch)
    stage.run(600)
    assert len(mastodon.attempts) == 1
    assert "queue resolve 1" in stage.health().problems[0]
    stage.queue.resolve(1, verdict)
    stage.run(600)
    assert (stage.states(), len(mastodon.posts), stage.health().problems) == ([state], copies, ())


def test_an_attempt_over_a_day_old_is_held(stage, mastodon):
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon, every="7d").run()
    stage.clock.sleep(DAY + 1)
    stage.run(SETTLED)
    assert (stage.states(), len(mastodon.attempts)) == (["held"], 1)


def test_an_unknown_post_is_never_settled_by_looking_at_another_account(stage, mastodon):
    mastodon.script(Fault.STORED_THEN_504)
    stage.set_up(mastodon).run()
    with type(mastodon)() as other:
        write_credentials(stage.folder, other)
        stage.run(SETTLED)
        assert (stage.states(), other.posts) == (["unknown"], [])


def test_x_calling_a_first_attempt_a_duplicate_costs_only_that_post(stage, x):
    x.script(Fault.DUPLICATE)
    stage.set_up(x).run(HOUR + 1)
    assert stage.states("x") == ["refused", "sent"]


def test_x_calling_a_second_attempt_a_duplicate_means_the_first_landed(stage, x):
    x.script(Fault.DROPPED, Fault.DUPLICATE)
    stage.set_up(x).run(SETTLED)
    assert stage.states("x") == ["sent"]


@pytest.mark.parametrize(("fault", "why"), [(Fault.NO_CREDIT, "402"), (Fault.UNAUTHORISED, "401")])
def test_a_service_that_needs_its_owner_pauses_alone(stage, mastodon, x, fault, why):
    x.script(fault, fault, fault)
    stage.set_up(mastodon, x, every="10m").run(HOUR - 60)
    assert (len(mastodon.posts), len(x.attempts)) == (6, 1)
    (problem,) = stage.health().problems
    assert "x is paused" in problem
    assert why in problem


def test_an_account_without_credit_costs_no_further_reads(stage, x):
    x.script(*[Fault.NO_CREDIT] * 3)
    stage.set_up(x, every="1d").run(3.5 * HOUR)
    assert (stage.states("x"), len(x.attempts), len(x.requests)) == (["sent"], 4, 6)


def test_a_service_that_refuses_every_post_needs_a_person(stage, mastodon):
    mastodon.script(*[Fault.REFUSED] * 3)
    stage.set_up(mastodon).run(HOUR + 1)
    assert stage.health().problems == ()
    stage.run(HOUR)
    assert "refusing every post" in stage.health().problems[0]
    stage.run(HOUR)
    assert stage.health().problems == ()


def test_status_holds_a_day_old_attempt_that_no_sender_came_back_to(stage, mastodon, cli):
    mastodon.script(Fault.DROPPED)
    stage.clock.wall -= 2 * DAY
    stage.set_up(mastodon).run()
    cli("status", "--config", stage.folder)
    assert stage.states() == ["held"]


def test_renaming_a_bot_does_not_strand_its_queue_unseen(stage, mastodon):
    stage.set_up(mastodon).queue.add("A notice.")
    stage.set_up(mastodon, bots=("bible",)).run()
    assert "queued for the bot kjv" in stage.health().problems[0]
    stage.queue.reject(1)
    assert stage.health().problems == ()


def test_a_content_warning_takes_room_only_where_it_is_sent(stage, x, bluesky, mastodon):
    text = "Amen and so be it, " * 14 + "for evermore."
    stage.set_up(x, bluesky, content_warning="w" * 250).queue.add(text)
    stage.run()
    assert x.texts == bluesky.texts == [text]
    with pytest.raises(UsageError, match="too long for mastodon"):
        stage.set_up(mastodon, content_warning="w" * 250).queue.add(text)


def test_mended_credentials_end_a_pause_without_a_restart(stage, mastodon):
    stage.set_up(mastodon)
    mastodon.token = "a-newer-token"
    stage.run(60)
    assert stage.health().bots[0].services[0].state == "paused"
    write_credentials(stage.folder, mastodon)
    stage.run()
    assert (len(mastodon.posts), stage.health().problems) == (1, ())


def test_a_rate_limit_is_honoured_across_a_restart(stage, mastodon):
    mastodon.reset_after = 900
    mastodon.script(Fault.RATE_LIMITED)
    stage.set_up(mastodon).run()
    asked = len(mastodon.requests)
    stage.restart()
    stage.run(880)
    assert len(mastodon.requests) == asked
    assert stage.health().bots[0].services[0].state == "limited"
    stage.run(300)
    assert stage.states() == ["sent"]


def test_the_back_off_doubles_up_to_a_cap(stage, mastodon):
    mastodon.down, tries = Fault.UNAVAILABLE, {}
    stage.set_up(mastodon, every="1d")
    stage.run(2 * HOUR, lambda: tries.setdefault(len(mastodon.requests), stage.clock.steady))
    gaps = [round(later - earlier) for earlier, later in pairwise(tries.values())]
    assert gaps[:3] == [3, 6, 12]
    assert gaps[-2:] == [900, 900]
    assert "failing since" in stage.health().problems[0]


def test_after_an_outage_queued_posts_keep_to_the_schedule_and_stale_ones_are_skipped(stage, mastodon, x):
    stage.set_up(mastodon, x).run(1)
    own = [stage.queue.add(f"Notice number {word}.").text for word in ("one", "two", "three")]
    x.down = Fault.UNAVAILABLE
    stage.run(6.6 * HOUR)
    assert mastodon.texts[1:4] == own
    x.down = None
    times = stage.times_of_posts(x, 4.2 * HOUR)
    assert sorted(x.texts[1:4]) == sorted(own)
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.89 * HOUR
    assert stage.states("x")[4:7] == ["skipped"] * 3
    assert "held" not in stage.states("x")


def test_a_lost_generated_post_whose_slot_passed_during_the_wait_is_still_sent(stage, mastodon):
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon, every="2m").run(600)
    assert stage.states()[0] == "sent"
    assert len(set(mastodon.texts)) == len(mastodon.texts) == 5


def test_two_bots_on_one_account_do_not_burst(stage, mastodon):
    stage.set_up(mastodon, bots=("one", "two"))
    assert stage.times_of_posts(mastodon, 1.5 * HOUR) == [0, 30, HOUR, HOUR + 30]


def test_nothing_is_sent_while_another_sender_holds_the_account(stage, mastodon):
    stage.set_up(mastodon).run()
    (lock,) = (path for path in stage.folder.glob("*.lock") if "account" in path.name)
    stage.clock.sleep(HOUR)
    with stage.ledger.lock(lock.stem.removeprefix("rhapsode.db-")):
        stage.run(1)
        assert len(mastodon.posts) == 1
    stage.run()
    assert len(mastodon.posts) == 2


def test_two_bots_never_put_one_text_on_one_account(stage, mastodon):
    stage.set_up(mastodon, bots=("one", "two"))
    for bot in ("one", "two"):
        stage.queue.add("The same notice.", bot)
    stage.run(60)
    assert (mastodon.texts, stage.states()) == (["The same notice."], ["sent", "refused"])


def test_text_and_settings_are_frozen_at_the_first_claim(stage, mastodon):
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon, suffix="#bot", content_warning="verse", visibility="public")
    stage.queue.add("First words.")
    stage.run()
    for change in (lambda: stage.queue.edit(1, "Second thoughts."), lambda: stage.queue.reject(1)):
        with pytest.raises(UsageError, match="frozen"):
            change()
    stage.set_up(mastodon, suffix="#other").run(SETTLED)
    (post,) = mastodon.posts
    assert (post.text, post.content_warning, post.visibility) == ("First words. #bot", "verse", "public")


def test_an_edit_just_before_the_claim_is_what_goes_out(stage, mastodon, monkeypatch):
    stage.set_up(mastodon).queue.add("First words.")
    monkeypatch.setattr(MastodonService, "new_key", lambda _: str(stage.queue.edit(1, "Second thoughts.").id))
    stage.run()
    assert mastodon.texts == ["Second thoughts."]


@pytest.mark.parametrize("change", [{"banned_words": ["shepherd"]}, {"suffix": "x" * 490}, {"review": True}])
def test_a_generated_post_meets_the_settings_of_the_time_it_is_sent(stage, mastodon, change):
    mastodon.down = Fault.UNAVAILABLE
    stage.set_up(mastodon).run()
    assert "shepherd" in stage.queue.get(1).text
    mastodon.down = None
    stage.set_up(mastodon, **change).run(600)
    assert mastodon.attempts == []


def test_a_clock_that_jumps_forward_does_not_cut_the_wait_short(stage, mastodon):
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon, every="1d").run(10)
    stage.clock.wall += 2 * HOUR
    stage.restart()
    stage.run(200)
    mastodon.store(mastodon.attempts[0].params["status"])
    stage.run(SETTLED)
    assert (len(mastodon.posts), stage.states()) == (1, ["sent"])


def test_a_reboot_does_not_stretch_the_wait(stage, mastodon):
    mastodon.script(Fault.STORED_THEN_504)
    stage.set_up(mastodon).run()
    stage.clock.steady = 5.0
    stage.restart()
    stage.run(SETTLED)
    assert stage.states() == ["sent"]


def test_a_clock_set_back_a_year_neither_repeats_nor_silences(stage, mastodon, caplog):
    stage.clock.wall += 365 * DAY
    mastodon.script(Fault.STORED_THEN_504)
    stage.set_up(mastodon).run(10)
    stage.clock.wall -= 365 * DAY
    assert stage.times_of_posts(mastodon, 2.5 * HOUR) == [HOUR, 2 * HOUR]
    assert stage.states() == ["sent"] * 3
    assert caplog.text.count("The clock went back") == 1


def test_a_locked_ledger_sends_nothing_and_says_so(stage, mastodon):
    stage.set_up(mastodon).run()
    stage.clock.sleep(HOUR)
    with closing(sqlite3.connect(stage.ledger.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(LedgerError, match="locked by another program"):
            stage.run()
    assert len(mastodon.attempts) == 1
    stage.clock.sleep(600)
    assert "was missed" in stage.health().problems[0]
    stage.run()
    assert len(mastodon.posts) == 2


def test_a_disk_that_fills_during_a_request_leaves_one_copy(stage, mastodon, monkeypatch):
    def overflow(ledger, *_):
        ledger.rows("PRAGMA max_page_count = 1")
        ledger.note("ballast", bytes(100_000))

    stage.set_up(mastodon)
    with monkeypatch.context() as patch, pytest.raises(LedgerError, match="disk is full"):
        patch.setattr(deliveries, "sent", overflow)
        stage.run()
    stage.ledger.rows("PRAGMA max_page_count = 100000")
    stage.run(SETTLED)
    assert (len(mastodon.posts), stage.states()) == (1, ["sent"])
