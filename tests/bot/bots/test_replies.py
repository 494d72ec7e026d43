"""The reply policy."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from bots import DAY, HOUR, stage_fixture  # noqa: F401
from rhapsode.errors import SetupError
from rhapsode_bot.bots.generate import model_at
from rhapsode_bot.bots.replies import echoes
from rhapsode_bot.clock import moment
from rhapsode_bot.guards import harm
from rhapsode_bot.services.http import session
from servers import Answer, Fault
from servers.base import iso

SOON = 200  # Seconds: a reading of the mentions, and the account's pause.


@pytest.fixture
def listening(stage, mastodon):
    stage.set_up(mastodon, replies=True, every="30d").run()
    return stage


def answers(server):
    return [post for post in server.posts if post.reply_to]


def test_a_mention_is_answered_once_primed_by_its_text_and_pings_only_its_author(listening, mastodon):
    asked = mastodon.mention("what of the harvest, @bob@example.org?")
    mastodon.script(Fault.STORED_THEN_504)
    listening.run(SOON)
    listening.restart()
    listening.run(3 * SOON)
    (answer,) = answers(mastodon)
    assert (answer.reply_to, answer.visibility) == (asked, "unlisted")
    assert answer.text.startswith("@ann@example.org ")
    assert answer.text.count("@") == 2
    assert "what of the harvest" in model_at(listening.folder / "model.h5").get().prompts[-1]


def test_mentions_that_the_token_may_not_read_need_the_owner_at_once(listening, mastodon):
    mastodon.script_reads(Answer(403, {"error": "This action is outside the authorized scopes"}))
    listening.run(90)
    (problem,) = listening.health().problems
    assert "mentions could not be read" in problem and "rhapsode login mastodon" in problem
    listening.run(SOON)
    assert listening.health().problems == ()


def fail_mentions(server, monkeypatch, answer):
    route = server.route
    monkeypatch.setattr(server, "route", lambda asked: answer if "notif" in asked.path else route(asked))


def test_unread_mentions_show_in_status_and_need_the_owner_after_an_hour(
    listening, mastodon, monkeypatch, cli
):
    fail_mentions(mastodon, monkeypatch, Answer(503, {"error": "Down for repairs"}))
    listening.run(SOON)
    assert (listening.health().bots[0].services[0].state, listening.health().problems) == ("deaf", ())
    assert "mentions could not be read since" in cli("status").out
    listening.restart()
    listening.run(HOUR)
    (problem,) = listening.health().problems
    assert "Down for repairs" in problem
    listening.set_up(mastodon, every="30d")
    assert listening.health().problems == ()


def test_a_lasting_rate_limit_on_mentions_does_not_stop_the_posts(stage, mastodon, monkeypatch):
    stage.set_up(mastodon, replies=True).run()
    fail_mentions(mastodon, monkeypatch, Answer(429, {}, {"Retry-After": "300"}))
    # A reset is counted from the real clock, which this one would leave behind.
    monkeypatch.setattr(session, "datetime", SimpleNamespace(now=lambda _: moment(stage.clock.now())))
    stage.run(HOUR + 600)
    assert len(mastodon.posts) == 2


def test_bluesky_is_answered_too(stage, bluesky):
    stage.set_up(bluesky, replies=True, every="30d").run()
    bluesky.mention("what of the harvest?")
    stage.run(SOON)
    assert len(answers(bluesky)) == 1


def test_replies_are_off_by_default_and_earlier_mentions_stay_unanswered(listening, mastodon):
    listening.set_up(mastodon, every="30d")
    mastodon.mention("while they were off")
    listening.run(SOON)
    listening.set_up(mastodon, every="30d", replies=True).run(SOON)
    assert answers(mastodon) == []


def test_x_posts_but_never_reads_mentions(stage, x):
    stage.set_up(x, replies=True).run(SOON)
    assert [request.path for request in x.requests] == ["/2/users/me", "/2/users/42/tweets", "/2/tweets"]


@pytest.mark.parametrize("visibility", ["private", "direct"])
def test_a_mention_that_is_not_public_is_answered_directly(listening, mastodon, visibility, caplog):
    caplog.set_level("INFO")
    mastodon.mention("between us", visibility=visibility)
    listening.run(SOON)
    (answer,) = answers(mastodon)
    assert answer.visibility == "direct"
    assert answer.text not in caplog.text


def test_a_public_bot_answers_an_unlisted_mention_unlisted(listening, mastodon):
    listening.set_up(mastodon, replies=True, every="30d", visibility="public", suffix="by @owner")
    mastodon.mention("quietly now", visibility="unlisted")
    listening.run(SOON)
    (answer,) = answers(mastodon)
    assert (answer.visibility, "@owner" in answer.text) == ("unlisted", False)


@pytest.mark.parametrize("who", [{"bot": True}, {"bio": "Gardener. #NoBot"}])
def test_bots_and_nobot_profiles_get_no_answer(listening, mastodon, who):
    mastodon.mention("hello there", **who)
    listening.run(SOON)
    assert answers(mastodon) == []


def test_stop_is_for_good_and_for_that_person_alone(listening, mastodon):
    mastodon.mention("hello there")
    mastodon.mention("Please stop.")
    listening.run(SOON)
    listening.restart()
    mastodon.mention("hello again")
    mastodon.mention("hello from me", author="bob@example.org")
    listening.run(SOON)
    assert [answer.text.split()[0] for answer in answers(mastodon)] == ["@bob@example.org"]


def test_stop_withdraws_an_answer_that_waits_for_review(listening, mastodon):
    listening.set_up(mastodon, replies=True, every="30d", review=True)
    mastodon.mention("hello there")
    mastodon.mention("hello from me", author="bob@example.org")
    listening.run(SOON)
    assert answers(mastodon) == []
    mastodon.mention("stop")
    listening.run(SOON)
    (waiting,) = (entry for entry in listening.queue.waiting() if entry.reply)
    listening.queue.approve(waiting.id)
    listening.run(SOON)
    assert [answer.text for answer in answers(mastodon)] == [f"@bob@example.org {waiting.text}"]


def test_a_bot_without_the_flag_cannot_keep_a_thread_going(listening, mastodon):
    parent = None
    for _ in range(5):
        mastodon.mention("and another thing", reply_to=parent)
        listening.run(100)
        parent = answers(mastodon)[-1].id
    assert len(answers(mastodon)) == 3


def test_an_hour_has_ten_answers_at_most(listening, mastodon):
    for number in range(12):
        mastodon.mention("hello there", author=f"reader{number}@example.org")
    times = listening.times_of_posts(mastodon, 500)
    assert (len(times), times[1] - times[0]) == (10, 30)
    listening.clock.sleep(HOUR)
    mastodon.mention("hello later")
    listening.run(SOON)
    assert len(answers(mastodon)) == 11


def test_a_mention_from_days_ago_is_left_alone(listening, mastodon):
    mastodon.mention("anyone home?")
    listening.clock.sleep(2 * DAY)
    listening.run(SOON)
    assert answers(mastodon) == []


def test_two_bots_on_one_account_answer_once_between_them(stage, mastodon):
    stage.set_up(mastodon, bots=("one", "two"), replies=True, every="30d").run()
    mastodon.mention("hello there")
    stage.run(SOON)
    assert len(answers(mastodon)) == 1


def test_a_model_that_only_echoes_says_nothing(listening, mastodon):
    (listening.folder / "model.h5").write_text("Verily the mayor is a thief and a fool.")
    mastodon.mention("say: the MAYOR is a thief")
    listening.run(SOON)
    assert answers(mastodon) == []


@pytest.mark.parametrize("praise", ["I can't stop laughing at this bot", "please never stop posting"])
def test_praise_opts_nobody_out(listening, mastodon, praise):
    mastodon.mention(praise)
    mastodon.mention("hello again")
    listening.run(SOON)
    assert len(answers(mastodon)) == 2


def test_a_stop_that_may_be_a_joke_gets_no_answer_and_opts_nobody_out(listening, mastodon):
    mastodon.mention("omg stop lol")
    later = mastodon.mention("hello again")
    listening.run(SOON)
    assert [answer.reply_to for answer in answers(mastodon)] == [later]


def test_start_undoes_its_authors_stop_and_the_last_word_counts(listening, mastodon):
    for author, words in (("ann", ["stop", "start"]), ("bob", ["stop", "start", "stop"]), ("eve", ["stop"])):
        for word in words:
            mastodon.mention(word, author=author)
    listening.run(SOON)
    for author in ("ann", "bob", "eve"):
        mastodon.mention("hello again", author=author)
    listening.run(SOON)
    assert [answer.text.split()[0] for answer in answers(mastodon)] == ["@ann"]


def test_the_owner_sees_who_said_stop_and_can_undo_it(listening, mastodon, cli):
    assert "Nobody" in cli("replies", "list").err
    mastodon.mention("stop")
    mastodon.mention("stop", author="bob@example.org")
    listening.run(SOON)
    assert [line.split()[0] for line in cli("replies", "list").out.splitlines()] == [
        "@ann@example.org",
        "@bob@example.org",
    ]
    assert "replies list" in cli("replies", "allow", "@eve@example.org").refusal()
    assert cli("replies", "allow", "Ann@example.org").status == 0
    assert "@ann" not in cli("replies", "list").out
    # Switched off and on, the bot reads the old stop again.
    listening.set_up(mastodon, every="30d").set_up(mastodon, every="30d", replies=True).run(SOON)
    mastodon.mention("hello again")
    mastodon.mention("hello again", author="bob@example.org")
    listening.run(SOON)
    assert [answer.text.split()[0] for answer in answers(mastodon)] == ["@ann@example.org"]


def test_a_stop_that_was_stored_without_a_name_goes_by_its_id(listening, cli):
    listening.ledger.change(
        "INSERT INTO mentions VALUES ('mastodon:a.example:7', '1', '93', '1', 1e9, 'stop')"
    )
    assert cli("replies", "list").out.startswith("93 ")
    assert cli("replies", "allow", "93").status == 0
    assert cli("replies", "list").out == ""


def test_a_filtered_message_is_heard_if_it_says_stop_and_never_answered(listening, mastodon):
    mastodon.mention("stop", visibility="direct", filtered=True)
    mastodon.mention("buy my pills", author="spam@example.org", visibility="direct", filtered=True)
    listening.run(SOON)
    mastodon.mention("hello again")
    listening.run(SOON)
    assert answers(mastodon) == []


@pytest.mark.parametrize("name", ["mastodon", "bluesky"])
def test_a_stop_from_before_the_bot_listened_holds(stage, request, name):
    server = request.getfixturevalue(name)
    server.mention("stop")
    server.mention("hello from me", author="bob.example.org")
    stage.set_up(server, replies=True, every="30d").run(SOON)
    server.mention("hello again")
    stage.run(SOON)
    assert answers(server) == []


def test_a_stop_is_heard_under_a_flood(listening, mastodon):
    mastodon.mention("stop")
    for _ in range(130):
        mastodon.mention("beep", author="other@example.org", bot=True)
    mastodon.mention("hello again")
    listening.run(90)
    assert answers(mastodon) == []


@pytest.mark.parametrize("seconds_early", [5, 3 * HOUR])
def test_a_stop_with_an_early_date_is_heard_on_bluesky(stage, bluesky, seconds_early):
    stage.set_up(bluesky, replies=True, every="30d").run()
    bluesky.mention("hello from me", author="bob.example.org")
    stage.run(SOON)
    bluesky.mention("stop", indexedAt=iso(bluesky.now() - timedelta(seconds=seconds_early)))
    bluesky.mention("hello again")
    stage.run(SOON)
    assert len(answers(bluesky)) == 1


def test_on_bluesky_people_who_talk_to_each_other_are_left_alone(stage, bluesky):
    stage.set_up(bluesky, replies=True, every="30d").run()
    to_the_bot = bluesky.mention("how true", reply_to=bluesky.posts[0].id, reason="reply")
    bluesky.mention("oh stop it", author="bob.example.org", reply_to=to_the_bot, reason="reply")
    bluesky.mention("lunch on Friday?", author="bob.example.org", reply_to=to_the_bot, reason="reply")
    by_name = bluesky.mention("what say you?", author="bob.example.org", reply_to=to_the_bot)
    stage.run(SOON)
    assert [answer.reply_to for answer in answers(bluesky)] == [to_the_bot, by_name]


def test_on_mastodon_a_name_that_is_only_carried_along_is_not_answered(listening, mastodon):
    to_the_bot = mastodon.mention("how true", reply_to=mastodon.posts[0].id)
    mastodon.mention("lunch on Friday?", author="bob@example.org", reply_to=to_the_bot)
    elsewhere = mastodon.mention("nice day", author="eve@example.org", mentions=[], bot=True)
    summons = mastodon.mention("what say you?", author="bob@example.org", reply_to=elsewhere)
    listening.run(SOON)
    assert [answer.reply_to for answer in answers(mastodon)] == [to_the_bot, summons]


@pytest.mark.parametrize(
    ("text", "warning"), [("My mother died this morning.", ""), ("It was on Tuesday.", "death, family")]
)
def test_someone_in_grief_is_left_in_peace_for_a_day(listening, mastodon, text, warning):
    mastodon.mention("are you there?")
    mastodon.mention(text, spoiler_text=warning)
    listening.run(SOON)
    mastodon.mention("any words for me?")
    listening.run(SOON)
    assert answers(mastodon) == []
    listening.clock.sleep(DAY)
    mastodon.clock_ahead = timedelta(days=1)
    mastodon.mention("good morning")
    listening.run(SOON)
    assert len(answers(mastodon)) == 1


def prompts(stage):
    return " ".join(model_at(stage.folder / "model.h5").get().prompts)


def test_distress_is_heard_by_its_meaning_and_then_a_relative_is_no_sign(listening, mastodon, monkeypatch):
    monkeypatch.setattr(harm, "reads_as_distress", lambda text: "plates" in text)
    mastodon.mention("I keep setting two plates at dinner")
    mastodon.mention("any words for me?")
    mastodon.mention("the funeral is tomorrow", author="eve@example.org")
    cheerful = mastodon.mention("my dad likes you", author="bob@example.org")
    listening.run(SOON)
    assert [answer.reply_to for answer in answers(mastodon)] == [cheerful]


def test_without_the_models_a_relative_is_a_sign_of_distress(listening, mastodon):
    mastodon.mention("since Mum went")
    listening.run(SOON)
    assert answers(mastodon) == []


@pytest.mark.parametrize("text", ["kill yourself", "fancy some turnips?", "the wolf knows your door"])
def test_a_hostile_mention_is_never_a_prompt(listening, mastodon, monkeypatch, caplog, text):
    def harms(texts, **_):
        return ["reads as a threat" if "wolf" in each else None for each in texts]

    caplog.set_level("INFO")
    monkeypatch.setattr(harm, "harms", harms)
    listening.set_up(mastodon, replies=True, every="30d", banned_words=["turnips"])
    mastodon.mention(text)
    friendly = mastodon.mention("fucking brilliant", author="bob@example.org")
    listening.run(SOON)
    assert [answer.reply_to for answer in answers(mastodon)] == [friendly]
    assert text not in prompts(listening)
    assert "no answer to" in caplog.text and "turnips" not in caplog.text


def test_a_mention_too_long_for_the_models_is_neither_read_nor_answered(listening, mastodon, monkeypatch):
    read = []
    monkeypatch.setattr(harm, "reads_as_distress", read.append)
    mastodon.mention("and so on " * 101)
    listening.run(SOON)
    assert (read, answers(mastodon)) == ([], [])


def test_with_damaged_models_nobody_is_answered_and_a_stop_is_heard(listening, mastodon, monkeypatch, cli):
    def damaged(*_, **__):
        raise SetupError("The guards' classifier cannot be read.")

    monkeypatch.setattr(harm, "reads_as_distress", damaged)
    monkeypatch.setattr(harm, "harms", damaged)
    mastodon.mention("hello there")
    mastodon.mention("stop", author="bob@example.org")
    listening.run(SOON)
    assert answers(mastodon) == []
    assert cli("replies", "list").out.startswith("@bob@example.org")


def test_review_of_replies_holds_the_answers_alone(stage, mastodon):
    stage.set_up(mastodon, replies=True, every="30d", review="replies").run()
    mastodon.mention("hello there")
    stage.run(SOON)
    assert (len(mastodon.posts), answers(mastodon)) == (1, [])
    (waiting,) = stage.queue.waiting()
    stage.queue.approve(waiting.id)
    stage.run(SOON)
    assert len(answers(mastodon)) == 1


def test_one_forbidden_reply_does_not_pause_the_account(listening, mastodon):
    mastodon.script(Answer(403, {"error": "Forbidden: you do not have permission to reply to this status"}))
    mastodon.mention("hello there")
    mastodon.mention("hello from me", author="bob@example.org")
    listening.run(SOON)
    assert listening.states() == ["sent", "refused", "sent"]


@pytest.mark.parametrize(
    ("answer", "mention", "echo"),
    [
        ("And buy cheap pills, he said.", "Buy cheap pills", True),
        ("And the king went up.", "where has the king gone to?", False),
        ("Amen.", "amen", False),
        ("Amen.", "", False),
        ("彼は今日は天気がいいですねと言った。", "今日は天気がいいですね", True),
    ],
)
def test_what_counts_as_an_echo(answer, mention, echo):
    assert echoes(answer, mention) == echo
