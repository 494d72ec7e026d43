"""What a bot does with its slots over days, on a clock that is moved by hand."""

import logging
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bots import DAY, HOUR, stage_fixture  # noqa: F401
from servers import Fault

PRAGUE = ZoneInfo("Europe/Prague")


def start_at(stage, *date):
    stage.clock.wall = datetime(*date, tzinfo=PRAGUE).timestamp()


def rehearsal_times(stage):
    return [datetime.fromtimestamp(entry.created, PRAGUE) for entry in stage.queue.everything()]


def test_the_first_slot_is_now_and_the_log_names_each_next_one(stage, mastodon, caplog):
    caplog.set_level(logging.INFO)
    start_at(stage, 2031, 5, 5, 12)
    assert stage.set_up(mastodon).times_of_posts(mastodon, 1.5 * HOUR) == [0, HOUR]
    assert [line for line in caplog.messages if "next slot" in line] == [
        "kjv: next slot at 2031-05-05 11:00:00 UTC",
        "kjv: next slot at 2031-05-05 12:00:00 UTC",
    ]


def test_a_host_that_was_off_for_a_day_wakes_to_one_post(stage, mastodon):
    stage.set_up(mastodon).run()
    stage.clock.wall += DAY + 0.9 * HOUR
    assert stage.times_of_posts(mastodon, 0.9 * HOUR) == [0]


def test_restarts_every_ten_minutes_do_not_shift_the_schedule(stage):
    start_at(stage, 2031, 5, 5, 1)
    stage.set_up(every="6h")
    for _ in range(6 * 13):
        stage.restart()
        stage.run(600)
    assert [f"{time:%H:%M}" for time in rehearsal_times(stage)] == ["01:00", "07:00", "13:00"]


@pytest.mark.parametrize(("month", "days"), [(3, [29, 30, 31]), (10, [25, 26, 27])])
def test_half_past_two_posts_once_on_the_days_the_clocks_change(stage, month, days):
    start_at(stage, 2031, month, days[0], 0)
    stage.set_up(every=None, cron="30 2 * * *", timezone="Europe/Prague").run(2.5 * DAY)
    assert [time.day for time in rehearsal_times(stage)] == days


def test_one_to_five_is_monday_to_friday(stage):
    start_at(stage, 2031, 5, 3, 0)
    stage.set_up(every=None, cron="0 9 * * 1-5", timezone="Europe/Prague").run(8 * DAY)
    assert [f"{time:%a %H}" for time in rehearsal_times(stage)] == [
        f"{day} 09" for day in ("Mon", "Tue", "Wed", "Thu", "Fri")
    ]


def test_jitter_loses_no_slot_and_does_not_drift(stage, mastodon):
    times = stage.set_up(mastodon, jitter="30m").times_of_posts(mastodon, 11.9 * HOUR)
    assert [time // HOUR for time in times] == list(range(12))
    assert 0 < max(time % HOUR for time in times) <= 1800


def test_not_even_a_retry_goes_out_in_the_quiet_hours(stage, mastodon):
    start_at(stage, 2031, 5, 5, 22, 58)
    mastodon.script(Fault.DROPPED)
    stage.set_up(mastodon, timezone="Europe/Prague", quiet_hours="23:00-07:00")
    assert stage.times_of_posts(mastodon, 8.5 * HOUR) == [8 * HOUR + 120]


def test_a_queued_post_takes_the_next_slot_and_nothing_is_generated_for_it(stage, mastodon):
    stage.set_up(mastodon).run(60)
    stage.queue.add("A word from the owner.")
    assert stage.times_of_posts(mastodon, 1.5 * HOUR) == [HOUR - 60]
    assert (mastodon.texts[1], len(stage.queue.everything())) == ("A word from the owner.", 2)


def test_a_queued_post_follows_the_bot_to_its_new_services(stage, mastodon, x):
    stage.set_up(mastodon).queue.add("A word from the owner.")
    stage.set_up(x).run()
    assert (mastodon.texts, x.texts) == ([], ["A word from the owner."])


def test_a_rehearsal_leaves_nothing_to_send_and_is_no_earlier_post(stage, mastodon, caplog):
    caplog.set_level(logging.INFO)
    (stage.folder / "model.h5").write_text("The only line that I know.")
    stage.set_up(suffix="#bot").queue.add("Only a test.")
    stage.run(HOUR + 1)
    assert "rehearsal, not posted: Only a test. #bot" in caplog.text
    assert "rehearsal, not posted: The only line that I know. #bot" in caplog.text
    stage.set_up(mastodon).run(1)  # Nor has it used up the slot.
    assert mastodon.texts == ["The only line that I know."]


def test_a_model_with_nothing_new_posts_no_repeat_and_status_says_why(stage, mastodon):
    (stage.folder / "model.h5").write_text("The only line that I know.")
    stage.set_up(mastodon).run(2.5 * HOUR)
    assert len(mastodon.posts) == 1
    assert "repeats an earlier post" in stage.health().problems[0]


def test_a_retrained_model_is_picked_up_and_a_broken_one_leaves_the_old(stage, mastodon):
    stage.set_up(mastodon).run(1)
    (stage.folder / "model.h5").write_text("broken")
    stage.run(HOUR)
    assert len(mastodon.posts) == 2
    assert "The old model stays in use" in stage.health().problems[0]
    (stage.folder / "model.h5").write_text("A line from the new model.")
    stage.run(HOUR)
    assert (mastodon.texts[2], stage.health().problems) == ("A line from the new model.", ())


def test_a_model_in_mid_training_does_not_replace_a_finished_one(stage, mastodon):
    stage.set_up(mastodon).run(1)
    (stage.folder / "model.h5").write_text("Half trained and babbling.")
    stage.run(HOUR)
    (stage.folder / "model.h5").write_text("A line from the new model.")
    stage.run(HOUR)
    assert len(mastodon.texts) == 3 and "Half trained and babbling." not in mastodon.texts
    assert mastodon.texts[2] == "A line from the new model."


def test_a_post_is_written_to_fit_the_servers_own_limit(stage, mastodon):
    mastodon.max_characters = 44
    stage.set_up(mastodon).run(3.5 * HOUR)
    assert stage.states() == ["sent"] * 4


def test_under_review_only_approved_posts_go_out_and_candidates_are_kept_up(stage, mastodon):
    stage.set_up(mastodon, review=True).run(1.5 * HOUR)
    first, second, third, *rest = stage.queue.waiting()
    assert (len(rest), mastodon.attempts) == (2, [])
    assert "no approved post" in stage.health().problems[0]
    stage.queue.edit(first.id, "Better words.")
    stage.queue.edit(rest[0].id, "Edited, but never approved.")
    stage.queue.approve(first.id)
    stage.queue.reject(second.id)
    stage.queue.approve(third.id)
    assert stage.health().problems == ()
    assert stage.times_of_posts(mastodon, 4 * HOUR) == [0, HOUR]
    assert mastodon.texts == ["Better words.", third.text]
    assert stage.health().bots[0].candidates == 5


def test_only_a_bots_first_approval_is_posted_at_once(stage, mastodon):
    stage.set_up(mastodon, review=True).run(60)
    first, second, *_ = stage.queue.waiting()
    stage.queue.approve(first.id)
    assert stage.times_of_posts(mastodon, 1.5 * HOUR) == [0]
    stage.queue.approve(second.id)
    assert stage.times_of_posts(mastodon, HOUR) == [HOUR / 2]


def test_a_rehearsing_bot_keeps_its_schedule_after_its_first_approval(stage):
    stage.set_up(review=True).run(60)
    first, second, *_ = stage.queue.waiting()
    stage.queue.approve(first.id)
    stage.run(1.5 * HOUR)
    stage.queue.approve(second.id)
    stage.run(60)
    assert [stage.queue.get(post.id).stage for post in (first, second)] == ["rehearsed", "queued"]


def test_a_cron_bots_first_approval_waits_for_its_time(stage, mastodon):
    stage.set_up(mastodon, review=True, every=None, cron="0 * * * *").run(HOUR + 1)
    stage.queue.approve(stage.queue.waiting()[0].id)
    due = HOUR - stage.clock.now() % HOUR
    assert stage.times_of_posts(mastodon, HOUR) == [pytest.approx(due, abs=1)]


def test_a_new_bot_that_could_write_nothing_posts_as_soon_as_it_is_mended(stage, mastodon):
    (stage.folder / "model.h5").write_text("Turnips are all that it says.")
    stage.set_up(mastodon, banned_words=["turnips"]).run(60)
    assert stage.set_up(mastodon).times_of_posts(mastodon, 60) == [0]


@pytest.mark.parametrize("schedule", [{}, {"every": None, "cron": "0 * * * *"}])
@pytest.mark.parametrize("restart", [False, True])
def test_a_clock_that_jumps_back_and_then_forward_adds_no_post(stage, mastodon, schedule, restart):
    start_at(stage, 2031, 5, 5, 12)
    stage.set_up(mastodon, **schedule).run(HOUR + 60)
    before = len(mastodon.posts)
    for seconds in [-2 * DAY, 2 * DAY] * 3:
        stage.clock.wall += seconds
        if restart:
            stage.restart()
        stage.run(60)
    assert len(mastodon.posts) == before
    assert stage.times_of_posts(mastodon, HOUR) == [HOUR - 7 * 60]


def test_a_clock_that_returns_after_some_slots_adds_no_post(stage, mastodon):
    stage.set_up(mastodon).run(60)
    stage.clock.wall -= DAY
    assert stage.times_of_posts(mastodon, HOUR + 60) == [HOUR]
    stage.clock.wall += DAY
    assert stage.times_of_posts(mastodon, 1.5 * HOUR) == [HOUR]


def test_a_model_with_another_ending_is_reloaded_too(stage, mastodon):
    (stage.folder / "m.hdf5").touch()
    stage.set_up(mastodon, model="m.hdf5").run(1)
    (stage.folder / "m.hdf5").write_text("A line from the new model.")
    stage.run(HOUR)
    assert mastodon.texts[1] == "A line from the new model."


def test_a_generated_post_that_the_owner_edited_does_not_expire(stage, mastodon):
    mastodon.down = Fault.UNAVAILABLE
    stage.set_up(mastodon).run(60)
    stage.queue.edit(1, "My own words.")
    stage.run(2 * HOUR)
    mastodon.down = None
    stage.run(2 * HOUR)
    assert mastodon.texts[0] == "My own words."


def test_a_word_banned_since_the_owner_queued_it_stops_the_post(stage, mastodon):
    stage.set_up(mastodon).queue.add("A notice of turnips.")
    stage.set_up(mastodon, banned_words=["turnips"]).run(60)
    assert stage.states()[0] == "refused" and "A notice of turnips." not in mastodon.texts
