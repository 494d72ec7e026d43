"""`limit`, `prefix` and `prompts`, in slots, in the queue and in what a bot says it would post."""

from datetime import UTC, datetime

import pytest

from bots import HOUR, stage_fixture  # noqa: F401
from rhapsode.errors import SetupError, UsageError
from rhapsode_bot.bots import writer
from rhapsode_bot.compose import Choice

PROMPTS = ["Today, as ever,", "Once more,", "As I hear it,"]


@pytest.fixture
def prompted(stage):
    (stage.folder / "model.h5").write_text("prompted")
    return stage


def openings(texts):
    return [next(prompt for prompt in PROMPTS if text.startswith(prompt)) for text in texts]


def test_the_limit_counts_the_prefix_and_suffix_but_not_the_warning(stage, mastodon):
    stage.set_up(mastodon, prefix="Lo:", suffix="#bot", limit=52, content_warning="w" * 60).run(3.5 * HOUR)
    assert set(stage.states()) == {"sent"}
    assert all(
        text.startswith("Lo: ") and text.endswith(". #bot") and len(text) <= 52 for text in mastodon.texts
    )
    stage.queue.add("a" * 43)
    with pytest.raises(UsageError, match="the bot's own limit: it counts as 53"):
        stage.queue.add("b" * 44)


def test_a_services_limit_still_holds_and_counts_the_prefix(stage, x):
    stage.set_up(x, limit=1000, prefix="Lo:\n").queue.add("a" * 276)
    with pytest.raises(UsageError, match="too long for x"):
        stage.queue.add("b" * 277)
    stage.run()
    assert x.texts == ["Lo:\n" + "a" * 276]


def test_a_limit_that_was_lowered_since_stops_a_queued_post(stage, mastodon):
    stage.set_up(mastodon).queue.add("A notice of some length.")
    stage.set_up(mastodon, limit=10).run()
    assert (mastodon.attempts, stage.states()) == ([], ["refused"])


def test_prompts_are_taken_in_turn_across_restarts_and_the_owners_posts_use_none(prompted, mastodon):
    prompted.set_up(mastodon, prompts=PROMPTS).run(HOUR + 1)
    prompted.queue.add("A notice.")
    assert [prompted.queue.recipe().prompts[0] for _ in range(2)] == [PROMPTS[2]] * 2
    for _ in range(3):
        prompted.restart()
        prompted.run(HOUR)
    assert openings(text for text in mastodon.texts if text != "A notice.") == [*PROMPTS, PROMPTS[0]]


def test_candidates_take_their_turns_too(prompted):
    (prompted.folder / "prompts.txt").write_text("\r\n\r\n".join(PROMPTS), encoding="utf-8-sig")
    prompted.set_up(prompts="prompts.txt", review=True)
    more = [*prompted.queue.more(count=2), *prompted.queue.more(count=2)]
    assert openings(entry.text for entry in more) == [*PROMPTS, PROMPTS[0]]


def test_a_prompt_holds_the_day_in_the_bots_zone(prompted, mastodon):
    prompted.clock.wall = datetime(2031, 5, 4, 23, 30, tzinfo=UTC).timestamp()
    prompts = ["On {weekday}, {date} ({date:%d/%m}),"]
    prompted.set_up(mastodon, prompts=prompts, timezone="Europe/Prague").run()
    assert mastodon.texts[0].startswith("On Monday, 5 May 2031 (05/05), ")


def test_a_prompt_that_leads_nowhere_is_named_and_does_not_silence_the_bot(prompted, mastodon):
    prompted.set_up(mastodon, prompts=["Of turnips,", PROMPTS[0]], banned_words=["turnips"]).run(60)
    assert 'With the prompt "Of turnips,"' in prompted.health().problems[0]
    prompted.run(HOUR)
    assert openings(mastodon.texts) == PROMPTS[:1]


def test_a_changed_file_of_prompts_is_taken_up_even_after_it_was_missing(prompted):
    file = prompted.folder / "prompts.txt"
    file.write_text(PROMPTS[0])
    prompted.set_up(prompts="prompts.txt")
    assert prompted.queue.recipe().prompts[0] == PROMPTS[0]
    file.unlink()
    with pytest.raises(SetupError, match="there is no file"):
        prompted.queue.recipe()
    file.write_text(PROMPTS[1])
    assert prompted.queue.recipe().prompts[0] == PROMPTS[1]


@pytest.mark.parametrize("profanity", [False, True])
def test_profanity_reaches_the_guards_and_never_binds_the_owner(stage, profanity):
    text = "What a fucking fine day."
    stage.set_up(profanity=profanity)
    assert (stage.queue.recipe().guards.objection(text) is None) == profanity
    assert stage.queue.add(text).text == text


def test_compose_in_a_bots_folder_shows_what_it_would_post(prompted, cli):
    prompted.set_up(bots={"one": {"model": "other.h5"}, "two": {"prompts": PROMPTS, "prefix": "Lo:"}})
    shown = cli("compose", "model.h5", "--count", 3, "-0").out.split("\0")[:-1]
    assert all(text.startswith("Lo: ") for text in shown)
    assert openings(text.removeprefix("Lo: ") for text in shown) == PROMPTS
    assert prompted.queue.recipe("two").prompts == PROMPTS[:1]
    assert cli("compose", "model.h5", "--bot", "two", "--prompt", "And so,").out.startswith("Lo: And so, ")
    assert "has no bot" in cli("compose", "model.h5", "--bot", "three").refusal()


def test_compose_obeys_the_bots_banned_words(stage, cli):
    (stage.folder / "model.h5").write_text("Turnips are all that it says.")
    assert cli("compose", "model.h5").status == 0
    stage.set_up(banned_words=["turnips"])
    assert "banned word" in cli("compose", "model.h5").refusal()


@pytest.mark.parametrize(("bots", "every", "seconds"), [(1, "6h", 5), (1, "1m", 0.6), (30, "6h", 0.5)])
def test_a_busy_daemon_spends_less_on_a_post_and_keeps_why_it_was_chosen(
    stage, monkeypatch, bots, every, seconds
):
    asked = []

    def choose_posts(*_, **options):
        asked.append(options)
        return [Choice(f"Post number {len(asked)}.", {"sense": 2.5}, 9)]

    monkeypatch.setattr(writer, "choose_posts", choose_posts)
    stage.set_up(bots=[f"bot{number}" for number in range(bots)], every=every).run()
    first, second = (stage.queue.more("bot0", 1)[0] for _ in range(2))
    assert (asked[0]["seconds"], asked[-1]["recent"]) == (pytest.approx(seconds), [first.text])
    assert second.as_json()["details"] == {"reason": "Scored 2.5 among 9 drafts: sense +2.5."}
