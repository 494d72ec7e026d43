"""rhapsode.toml: what it means, and how each mistake in it is answered."""

import re
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rhapsode.errors import RhapsodeError, SetupError, UsageError
from rhapsode_bot import services
from rhapsode_bot.config import load_config
from rhapsode_bot.config.durations import parse_duration
from rhapsode_bot.config.schedule import QuietHours
from rhapsode_bot.config.values import READERS

MANUAL = (Path(__file__).parents[3] / "docs/configuration.md").read_text("utf-8")
START = '[bots.kjv]\nmodel = "models/kjv.h5"\n'
LEAST = START + 'every = "6h"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "rhapsode.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path)

    return load


def test_the_least_config_rehearses_unlisted_beside_its_file(load, tmp_path):
    config = load(LEAST)
    bot = config.bot()
    assert (bot.post_to, bot.visibility, bot.review, bot.replies) == ((), "unlisted", False, False)
    assert (bot.model, bot.credentials) == (tmp_path / "models/kjv.h5", tmp_path / "credentials.py")
    assert (bot.schedule.interval, config.ledger) == (timedelta(hours=6), tmp_path / "rhapsode.db")


def test_settings_reach_the_schedule(load):
    extra = 'cron = "@daily"\ntimezone = "Asia/Tokyo"\njitter = "10m"\nquiet_hours = "1:30 – 7:00"'
    schedule = load(START + extra).bot().schedule
    assert schedule.quiet == QuietHours(time(1, 30), time(7))
    (first,) = schedule.upcoming(None, datetime(2027, 1, 1, tzinfo=UTC), 1)
    assert timedelta(0) < first - datetime(2027, 1, 1, 15, tzinfo=UTC) < timedelta(minutes=10)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
def test_a_file_reads_the_same_however_it_was_saved(load, encoding):
    warning = "Příliš žluťoučký kůň úpěl ďábelské ódy"
    text = f'{LEAST}content_warning = "{warning}"\n'.replace("\n", "\r\n")
    assert load(text, encoding).bot().content_warning == warning


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (LEAST + 'post_too = ["x"]', 'Did you mean "post_to"'),
        (LEAST + 'quiet-hours = "1:00-2:00"', 'Did you mean "quiet_hours"'),
        (LEAST + 'post_to = ["mastadon"]', 'Did you mean "mastodon"'),
        (LEAST + 'post_to = ["twitter"]', 'Did you mean "x"'),
        (LEAST + 'post_to = ["base"]', "no service"),
        (LEAST + 'post_to = "x"', "Did you mean ['x']"),
        (LEAST + 'visibility = "unlsted"', 'Did you mean "unlisted"'),
        (LEAST + 'timezone = "Europe/Prag"', 'Did you mean "Europe/Prague"'),
        (LEAST + 'timezone = "new york"', 'Did you mean "America/New_York"'),
        (LEAST + 'timezone = "../x"', "no time zone"),
        (LEAST + 'review = "false"', "without quotes"),
        (LEAST + "limit = 0", "not a number of characters"),
        (LEAST + 'limit = 5\nsuffix = "#bot"', "leaves no room"),
        (LEAST + 'prompts = "Blessed is"', "give a list"),
        (LEAST + 'prompts = ["On {wekday}"]', "Choose from: {weekday}"),
        (LEAST + "prompts = [7]", "not text"),
        (LEAST + "temperature = -1", "from 0 to 1000"),
        (LEAST + "temperature = nan", "from 0 to 1000"),
        (LEAST + "syllables = true", "whole number"),
        (LEAST + 'rhyme = "1212"', "such as ABAB"),
        (LEAST + 'syllables = "5,7,5"', "a list like"),
        (LEAST + 'syllables = [5, 7, 5]\nrhyme = "AA"', "a count for each letter"),
        (LEAST + "syllables = 99", "syllables: A line cannot have 99 syllables"),
        (LEAST + 'rhyme = "AAAAAAAAA"', "Use more letters"),
        (LEAST + 'temperature = "0.7"', "without quotes"),
        (LEAST + "banned_words = [3]", "in quotes"),
        (LEAST + 'quiet_hours = "25:00-07:00"', '"23:00-07:00"'),
        (LEAST + 'quiet_hours = "07:00-07:00"', '"23:00-07:00"'),
        (LEAST + 'timeout = "0s"', "too short"),
        (LEAST + 'cron = "0 9 * * *"', "exactly one"),
        (LEAST + "suffix = “x”", "line 4"),
        (START, "exactly one"),
        (START + "every = 6", '"20m"'),
        (START + 'every = "0.5s"', 'at least "1s"'),
        (START + 'cron = "0 9 * *"', "wrong number of fields"),
        (START + 'cron = "0 9 * * * *"', "wrong number of fields"),
        (START + 'cron = "*/90 * * * *"', "a step of 90"),
        (START + 'cron = "0 */36 * * *"', "a step of 36"),
        (START + 'cron = "0 9 */45 * *"', "a step of 45"),
        (START + 'cron = "0 9 * * */14"', "a step of 14"),
        pytest.param(START + f'cron = "{"9" * 5000} * * * *"', "Give minute, hour", id="endless minute"),
        (START + 'cron = "0 9 */31 2 1#2"', "no day that exists"),
        (START + 'cron = "0 9 30 2 *"', "day-of-month"),
        (START + 'cron = "@dayly"', 'Did you mean "@daily"'),
        (START + 'cron = "0 3 * * *"\nquiet_hours = "23:00-07:00"', "only times in quiet_hours"),
        ('[bots.kjv]\nevery = "6h"', "model is missing"),
        ('[bots.kjv]\nmodel = "models\\new.h5"', "with / between"),
        (LEAST.replace("bots", "bot"), "[bots.NAME]"),
        (LEAST.replace("bots.kjv", "bots"), "[bots.kjv]"),
        (LEAST.replace("bots.kjv", 'bots."../x"'), "Rename"),
        ('every = "6h"\n' + START, "[bots.kjv]"),
        ("", "[bots.kjv]"),
    ],
)
def test_a_mistake_gets_one_line_with_the_fix(load, text, answer):
    with pytest.raises(SetupError, match=r"rhapsode\.toml") as caught:
        load(text)
    assert answer in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("0 9 * * sat-sun", "Sat 09, Sun 09, Sat 09"),
        ("0 9 * * Wed,FRI-SUN", "Wed 09, Fri 09, Sat 09"),
        ("0 9 * * 6-0", "Sat 09, Sun 09, Sat 09"),
        ("0 9 * * sun-sun", "Sun 09, Sun 09, Sun 09"),
        ("*/60 */24 * * *", "Tue 00, Wed 00, Thu 00"),
        ("0 9-9/2 * * *", "Tue 09, Wed 09, Thu 09"),
        ("0 9 31 2 mon", "Mon 09, Mon 09, Mon 09"),
    ],
)
def test_cron_at_the_ends_of_its_ranges(load, cron, expected):
    schedule = load(START + f'cron = "{cron}"\ntimezone = "UTC"').bot().schedule
    slots = schedule.upcoming(None, datetime(2027, 1, 4, 12, tzinfo=UTC), 3)
    assert ", ".join(f"{slot:%a %H}" for slot in slots) == expected


@pytest.mark.parametrize("zone", ["CET-1CEST,M3.5.0,M10.5.0/3", "UTC0", "/missing", "Europe"])
def test_a_machine_whose_zone_has_no_name_needs_one_only_for_times_of_day(load, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    monkeypatch.setattr("tzlocal.unix._cache_tz", None)
    assert load(LEAST).bot().schedule.zone == UTC
    for text in (START + 'cron = "@daily"', LEAST + 'quiet_hours = "23:00-07:00"'):
        with pytest.raises(SetupError, match='Add a line like timezone = "Europe/Prague"'):
            load(text)


def test_a_bot_must_be_named_only_among_several(load):
    config = load(LEAST + LEAST.replace("bots.kjv", "bots.psalms"))
    assert config.bot("psalms").name == "psalms"
    with pytest.raises(UsageError, match="kjv, psalms"):
        config.bot()
    with pytest.raises(UsageError, match='Did you mean "psalms"'):
        config.bot("psalm")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("0s", 0), ("250ms", 0.25), ("1h30m", 5400), ("1.5H", 5400), ("2 days 1 hour", 176_400)],
)
def test_durations(text, seconds):
    assert parse_duration(text).total_seconds() == seconds


@pytest.mark.parametrize("text", ["", "20", "-5m", "1h30", "1 month", "1,5h", "99999999w", "9" * 400 + "s"])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError):
        parse_duration(text)


VALUES = st.sampled_from(
    ["true", "-1", "1e400", "[]", "[[1]]", "{a = 1}", "1979-05-27", '"\\u0000"']
) | st.text("0123456789 */-,:#L@~.smhx²", max_size=14).map(lambda text: f'"{text}"')


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(VALUES)
def test_no_value_of_any_key_crashes(load, value):
    for key in READERS.keys() - {"timezone"}:  # Suggesting a zone reads the whole database.
        table = {"model": '"m"', "cron" if key == "cron" else "every": '"1h"', key: value}
        try:
            assert load("[bots.a]\n" + "".join(f"{k} = {v}\n" for k, v in table.items())).bot().name == "a"
        except RhapsodeError as error:
            assert key in str(error)


def test_the_manual_has_every_key_and_no_other():
    credentials = {key for name in services.names() for key in services.provider(name).keys}
    documented = set(re.findall(r"^\| `(\w+)` \|", MANUAL, re.MULTILINE))
    assert documented == {*READERS, *credentials, "x_server", "bluesky_server"}


def test_the_manuals_example_loads(load):
    assert len(load(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]).bots) == 2


@pytest.mark.parametrize(
    ("value", "reviewed"), [("true", (True, True)), ('"replies"', (False, True)), ("false", (False, False))]
)
def test_review_holds_everything_or_only_the_replies(tmp_path, value, reviewed):
    (tmp_path / "rhapsode.toml").write_text(f"{LEAST}review = {value}")
    bot = load_config(tmp_path).bot()
    assert (bot.reviews_posts, bot.reviews_replies) == reviewed
