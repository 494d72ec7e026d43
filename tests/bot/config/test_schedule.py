"""The schedule is pure, so these tests run years of it without a clock."""

from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from apscheduler.triggers.cron import CronTrigger
from hypothesis import given, settings
from hypothesis import strategies as st

from rhapsode_bot.config.schedule import Cron, Every, QuietHours

PRAGUE = ZoneInfo("Europe/Prague")
SECOND, MINUTE, HOUR, DAY = (timedelta(**{unit: 1}) for unit in ("seconds", "minutes", "hours", "days"))
MONDAY = datetime(2027, 1, 4, 12, 20, tzinfo=UTC)
NIGHT = QuietHours(time(23), time(7))


def posts(schedule, wakings, once=False):
    """When a bot posts that starts afresh at each of these times, keeping nothing but its mark."""
    mark, times = None, []
    for now in wakings:
        mark = schedule.resume(mark, now)
        if schedule.is_due(mark, now, once=once):
            mark = schedule.take(mark, now)
            times.append(now)
    return times


def ticks(start, length, step):
    return [start + number * step for number in range(length // step)]


def upcoming(schedule, now, count):
    return [moment.astimezone(UTC) for moment in schedule.upcoming(None, now, count)]


def test_a_new_bots_first_slot_is_now_even_with_jitter():
    assert upcoming(Every(6 * HOUR, jitter=HOUR), MONDAY, 1) == [MONDAY]


def test_a_new_cron_bot_waits_for_its_first_slot():
    assert posts(Cron("0 9 * * *"), ticks(MONDAY, DAY, 10 * MINUTE)) == [datetime(2027, 1, 5, 9, tzinfo=UTC)]


def test_restarts_do_not_shift_it():
    times = posts(Every(6 * HOUR), ticks(MONDAY, 30 * DAY, 7 * MINUTE))
    assert len(times) == 120
    assert all(moment - (MONDAY + n * 6 * HOUR) < 7 * MINUTE for n, moment in enumerate(times))


@pytest.mark.parametrize("schedule", [Every(HOUR), Cron("20 * * * *")])
@pytest.mark.parametrize("minutes", [1, 25, 35, 59])
def test_a_day_off_leads_to_no_burst(schedule, minutes):
    back = MONDAY + DAY + minutes * MINUTE
    times = posts(schedule, [MONDAY, *ticks(back, 3 * HOUR, MINUTE)])
    after = [moment for moment in times if moment >= back]
    assert after[0] - back < 30 * MINUTE
    assert min(later - earlier for earlier, later in pairwise(after)) >= 30 * MINUTE


def test_weekdays_are_crons():
    assert [moment.strftime("%a") for moment in upcoming(Cron("0 9 * * 1-5"), MONDAY, 6)] == [
        *("Tue", "Wed", "Thu", "Fri", "Mon", "Tue")
    ]
    assert upcoming(Cron("0 9 * * 7"), MONDAY, 1)[0].strftime("%a") == "Sun"


def test_a_day_of_the_month_or_a_weekday_will_do():
    assert [moment.day for moment in upcoming(Cron("0 9 13 * 5"), MONDAY, 3)] == [8, 13, 15]


@pytest.mark.parametrize("eve", [datetime(2027, 3, 27, tzinfo=UTC), datetime(2027, 10, 30, tzinfo=UTC)])
def test_half_past_two_comes_once_on_the_days_the_clocks_change(eve):
    times = posts(Cron("30 2 * * *", zone=PRAGUE), ticks(eve, 70 * HOUR, 5 * MINUTE))
    assert [moment.astimezone(PRAGUE).date() for moment in times] == [
        (eve + n * DAY).date() for n in range(3)
    ]


@pytest.mark.parametrize(
    "day", [datetime(2027, 4, 3, 13, tzinfo=UTC), datetime(2027, 10, 2, 13, 30, tzinfo=UTC)]
)
def test_no_slot_is_lost_when_the_clocks_move_by_half_an_hour(day):
    for now in ticks(day, 4 * HOUR, 10 * MINUTE):
        times = Cron("0 */5 * * *", zone=ZoneInfo("Australia/Lord_Howe")).upcoming(None, now, 3)
        assert [f"{moment:%H:%M}" for moment in times] == ["05:00", "10:00", "15:00"]


def test_a_pattern_of_hours_follows_the_wall_clock_through_its_changes():
    schedule = Cron("30 */2 * * *", zone=PRAGUE)
    spring, autumn = (datetime(2027, *eve, 22, tzinfo=UTC) for eve in [(3, 27), (10, 30)])
    assert [moment.hour for moment in schedule.upcoming(None, spring, 3)] == [0, 4, 6]
    assert [moment.hour for moment in schedule.upcoming(None, autumn, 4)] == [0, 2, 2, 4]


def test_jitter_does_not_drift_and_differs_between_bots():
    times = upcoming(Every(HOUR, jitter=10 * MINUTE, seed="kjv"), MONDAY, 1000)
    delays = [moment - (MONDAY + n * HOUR) for n, moment in enumerate(times)]
    assert timedelta(0) <= min(delays) and 9 * MINUTE < max(delays) < 10 * MINUTE
    assert times[:5] != upcoming(Every(HOUR, jitter=10 * MINUTE, seed="other"), MONDAY, 5)


def test_a_slot_in_the_quiet_hours_waits_for_their_end():
    midnight = MONDAY.replace(hour=0, minute=0)
    assert [moment.hour for moment in upcoming(Every(DAY, quiet=NIGHT), midnight, 3)] == [7, 7, 7]
    assert [moment.hour for moment in upcoming(Every(5 * HOUR, quiet=NIGHT), midnight, 5)] == [
        7,
        12,
        17,
        22,
        7,
    ]


def test_cron_leaves_out_the_quiet_hours():
    assert [moment.hour for moment in upcoming(Cron("0 */6 * * *", quiet=NIGHT), MONDAY, 3)] == [18, 12, 18]


def test_an_outside_timer_that_wavers_gets_a_post_each_time():
    runs = [MONDAY + n * HOUR + (-1) ** n * 20 * SECOND for n in range(50)]
    assert posts(Every(HOUR), runs, once=True) == runs


def test_a_single_run_catches_up_however_near_the_next_slot():
    runs = ticks(MONDAY.replace(hour=8), 4 * DAY, DAY)
    assert posts(Cron("0 9 * * *"), runs, once=True) == runs[1:]


@pytest.mark.parametrize("schedule", [Every(HOUR), Cron("20 * * * *")])
def test_a_clock_set_back_neither_repeats_a_slot_nor_silences_the_bot(schedule):
    slot = MONDAY + HOUR
    assert posts(schedule, [MONDAY, slot, *ticks(slot - 10 * MINUTE, HOUR, MINUTE)])[-1:] == [slot]
    wrong = MONDAY + 3000 * DAY
    assert posts(schedule, [wrong - HOUR, wrong, MONDAY, slot])[-2:] == [wrong, slot]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (Every(6 * HOUR), 120),
        (Every(MINUTE), 43_200),
        (Every(HOUR, quiet=NIGHT), 480),
        (Cron("0 9 * * 1-5"), 21.4),
        (Cron("0 9 1 1 *"), 0.082),
    ],
)
def test_posts_a_month(schedule, expected):
    assert schedule.posts_a_month(MONDAY) == pytest.approx(expected, rel=0.02)


ZONES = [
    "UTC",
    "Europe/Prague",
    "America/Santiago",
    "Australia/Sydney",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
]
CLOCK_CHANGES = [datetime(2027, *day, tzinfo=UTC) for day in [(3, 26), (4, 2), (9, 3), (10, 1), (10, 29)]]
starts = st.builds(lambda day, n: day + n * SECOND, st.sampled_from(CLOCK_CHANGES), st.integers(0, 300_000))
common = {
    "zone": st.sampled_from(ZONES).map(ZoneInfo),
    "jitter": st.sampled_from([0 * MINUTE, 10 * MINUTE, 2 * DAY]),
    "quiet": st.sampled_from(
        [None, NIGHT, QuietHours(time(22), time(2, 30)), QuietHours(time(2, 15), time(5))]
    ),
}
crons = st.sampled_from(["*/20 * * * *", "30 2,9 * * *", "0 0,12 * * *", "59 21 * * 0,6", "0 */5 * * *"])
schedules = st.builds(Cron, crons, **common) | st.builds(
    Every, st.integers(1, 200_000).map(lambda n: n * SECOND), **common
)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(schedules, starts)
def test_a_daemon_that_wakes_a_little_late_posts_once_at_each_announced_time(schedule, now):
    mark = schedule.resume(None, now)
    for _ in range(12):
        wake = schedule.next_time(mark, now)
        assert wake >= now and not schedule.is_quiet(wake)
        if wake - now > SECOND:
            assert schedule.next_time(mark, now + (wake - now) / 2) == wake  # A restart changes nothing.
            assert not schedule.is_due(mark, wake - SECOND)
        now = wake + SECOND / 50
        assert schedule.is_due(mark, now) or schedule.is_quiet(now)
        mark = schedule.take(mark, now)
        assert not schedule.is_due(mark, now)


@seeded
@given(schedules, starts, st.integers(0, 3_000_000), st.booleans())
def test_after_any_outage_at_most_one_post_is_due_and_none_in_the_quiet_hours(schedule, start, away, once):
    back = start + away * SECOND
    times = posts(schedule, [start, back, back, back], once=once)
    assert times.count(back) <= 1
    assert not any(map(schedule.is_quiet, times))


@seeded
@given(st.integers(1, 200_000), st.integers(0, 400_000), common["zone"], starts)
def test_every_post_stays_within_its_own_slot(interval, jitter, zone, start):
    times = upcoming(Every(interval * SECOND, jitter=jitter * SECOND, zone=zone), start, 30)
    assert [(moment - start) // (interval * SECOND) for moment in times] == list(range(30))


@seeded
@given(
    st.sampled_from(["0", "59", "*/20", "15,45"]),
    st.sampled_from(["*", "*/5", "0", "1-3", "9,21", "23"]),
    st.sampled_from([("*", "*"), ("0", "sun"), ("7", "sun"), ("1-5", "mon-fri"), ("6,0", "sat,sun")]),
    common["zone"],
    starts,
)
def test_cron_agrees_with_apscheduler_except_while_the_clocks_change(minute, hour, weekdays, zone, start):
    """APScheduler counts weekdays from Monday, so it is given their names."""
    trigger = CronTrigger(minute=minute, hour=hour, day_of_week=weekdays[1], timezone=zone)
    ours = upcoming(Cron(f"{minute} {hour} * * {weekdays[0]}", zone=zone), start, 20)
    theirs = [start]
    while theirs[-1] < ours[-1]:
        theirs.append(trigger.get_next_fire_time(None, theirs[-1] + SECOND).astimezone(UTC))
    for moment in set(ours) ^ {each for each in theirs if start < each <= ours[-1]}:
        assert (moment - HOUR).astimezone(zone).utcoffset() != moment.astimezone(zone).utcoffset()
