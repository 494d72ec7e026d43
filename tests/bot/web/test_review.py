import shutil

import pytest

from bots import HOUR, write_config
from pages import MARKUP, nodes, texts
from rhapsode_bot.bots.queue import open_queue
from rhapsode_bot.ledger import deliveries, posts, slots
from rhapsode_bot.services.base import TryLater
from rhapsode_bot.services.mastodon import MastodonService
from rhapsode_bot.web.filters import without_flags
from servers import Fault


def act(client, path, **form):
    """As from a tab that shows the post as it is now."""
    queue = client.application.extensions["context"].queue
    number = path.split("/")[1] if path else ""
    if number.isdigit() and (entry := posts.get(queue.ledger, int(number))):
        form.setdefault("version", queue.version(entry))
    return client.post(f"/queue{path}", data=form)


def test_only_what_is_approved_goes_out_as_it_was_edited(client, stage, mastodon):
    assert len(texts(act(client, "/more").text, "#candidates .post")) == 3
    act(client, "/1/edit", text="One line,\r\nand another.")
    act(client, "/1/approve")
    page = act(client, "/2/reject").text
    assert texts(page, "#queued p.words") == ["One line, and another."]
    assert [each.id for each in nodes(page, "#candidates .post")] == ["post-3"]
    assert nodes(page, "#notices form")[0].attributes["action"] == "/queue/2/take-back"
    stage.run(3 * HOUR)
    assert mastodon.texts == ["One line,\nand another."]


@pytest.mark.parametrize(
    ("path", "form", "words"),
    [
        ("/1/edit", {"text": "a " * 300}, "too long for mastodon"),
        ("/1/edit", {"text": "Turnips."}, "banned word"),
        ("/1/edit", {}, "is empty"),
        ("/1/resolve", {"verdict": "sent"}, "Only what is held"),
        ("/1/resolve", {"verdict": "maybe"}, "sent, resend, skip"),
        ("", {"text": "amen"}, "repeats post 1"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(client, stage, path, form, words):
    entry = stage.queue.add("Amen.")
    answer = act(client, path, **form)
    assert answer.status_code == 400 and words in answer.text
    assert stage.queue.everything() == [entry]


def queue_many(stage, numbers):
    with stage.ledger.transaction():
        for number in numbers:
            posts.choose(stage.ledger, posts.add(stage.ledger, "bot:kjv", f"No. {number}.", "queued"), ["x"])


def test_a_long_queue_comes_in_pages_and_an_action_keeps_its_page(client, stage):
    def shown(page):
        return [int(each.id.removeprefix("post-")) for each in nodes(page, "#queued .post")]

    def follow(page, words):
        (link,) = (each for each in nodes(page, "#queued .pages a") if each.text() == words)
        return client.get(link.attributes["href"]).text

    def reject_first(page):
        form = nodes(page, "#queued form.reading")[0]
        version = form.css_first("input").attributes["value"]
        return client.post(form.attributes["action"], data={"version": version}).text

    queue_many(stage, range(42))
    first = client.get("/queue").text
    assert (shown(first), texts(first, "#queued h2")) == ([*range(1, 21)], ["Going out 42"])
    assert shown(reject_first(follow(first, "Next"))) == [*range(22, 42)]
    last = follow(first, "Last")
    assert (shown(last), shown(reject_first(last))) == ([42], [*range(22, 42)])
    for nonsense in ("0", "-3", "x", "9" * 5000):
        assert shown(client.get(f"/queue?queued={nonsense}").text) == shown(first)


def test_posts_are_shown_in_the_order_in_which_they_go_out(client, stage):
    act(client, "/more")
    act(client, "/3/approve")
    slots.begin(stage.ledger, "bot:kjv", 0, stage.clock.now())
    assert [each.id for each in nodes(act(client, "/1/approve").text, "#queued .post")] == [
        "post-3",
        "post-1",
    ]


@pytest.mark.parametrize("path", ["/queue", "/status"])
def test_a_page_asks_the_ledger_no_more_often_when_the_queue_is_long(client, stage, path):
    def queries():
        asked = []
        stage.ledger._db.set_trace_callback(asked.append)
        assert client.get(path).status_code == 200
        return len(asked)

    queue_many(stage, range(30))
    queries()
    few = queries()
    queue_many(stage, range(30, 600))
    assert queries() == few


def test_a_stale_card_cannot_change_a_sent_post(client, stage):
    seen = stage.queue.version(stage.queue.add("Amen."))
    stage.run(60)
    answer = act(client, "/1/reject", version=seen)
    assert answer.status_code == 409 and "sent on mastodon now" in texts(answer.text, "[role=alert]")[0]
    assert "sending has begun" in act(client, "/1/reject").text


@pytest.mark.parametrize("action", ["approve", "edit", "reject", "take-back", "resolve"])
@pytest.mark.parametrize("post", [1, 2, 10**30])
def test_an_action_that_names_no_version_or_another_posts_does_nothing(client, stage, action, post):
    first, second = stage.queue.more(count=2)
    other = stage.queue.version(first if post == 2 else second)
    for version in ({}, {"version": other}):
        answer = client.post(f"/queue/{post}/{action}", data={"text": "Amen.", "verdict": "sent", **version})
        assert answer.status_code == 409
    assert stage.queue.everything() == [first, second]


@pytest.mark.parametrize(
    "change", [{"suffix": "#new"}, {"content_warning": "new"}, {"visibility": "public"}, {"post_to": ["x"]}]
)
def test_a_new_frame_or_audience_is_a_new_version(client, stage, mastodon, change):
    seen = stage.queue.version(*stage.queue.more(count=1))
    stage.set_up(mastodon, review=True, **change)
    assert act(client, "/1/approve", version=seen).status_code == 409


def test_a_copy_of_the_folder_has_other_versions(client, stage, tmp_path_factory):
    (entry,) = stage.queue.more(count=1)
    with open_queue(shutil.copytree(stage.folder, tmp_path_factory.mktemp("copy") / "bot")) as other:
        assert other.get(1) == entry and other.version(entry) != stage.queue.version(entry)


def test_each_post_goes_out_when_its_card_said(client, stage, mastodon):
    stage.run()
    for text in ("One.", "Two.", "Three."):
        page = act(client, "", text=text).text
    assert texts(page, ".departure b") == ["Goes out in 30 s", "Goes out in 1 h", "Goes out in 2 h"]
    assert stage.times_of_posts(mastodon, 3 * HOUR - 60) == [30, HOUR, 2 * HOUR]


def test_the_time_to_undo_can_be_set_and_survives_a_clock_that_goes_back(client, stage, mastodon):
    stage.set_up(mastodon, review=True, undo="2m")
    act(client, "", text="Amen.")
    stage.run()
    stage.clock.wall -= 600
    assert stage.times_of_posts(mastodon, 300) == [120]


def test_a_take_back_between_the_senders_reading_and_its_claim_wins(client, stage, mastodon, monkeypatch):
    stage.queue.add("Amen.")
    claim = deliveries.claim

    def late(*arguments, **options):
        stage.queue.take_back(1)
        return claim(*arguments, **options)

    monkeypatch.setattr(deliveries, "claim", late)
    stage.run(HOUR)
    assert mastodon.attempts == []


def test_an_editor_that_is_left_open_holds_a_post_for_ten_minutes(client, stage, mastodon):
    stage.queue.add("Amen.")
    act(client, "/1/typing", text="Amen, and")
    assert stage.times_of_posts(mastodon, 900) == [600] and mastodon.texts == ["Amen."]


def test_the_servers_own_limit_holds_for_the_meter_and_for_the_post(client, stage, mastodon):
    mastodon.max_characters = 40
    text = "The miller counted the lamps by the river."
    assert texts(act(client, "/measure", text=text).text, ".over") == ["Mastodon 42 / 40"]
    assert "the limit is 40" in act(client, "", text=text).text
    assert stage.queue.everything() == []


def test_a_post_that_met_a_revoked_token_can_be_rejected_by_the_command(client, stage, mastodon, cli):
    stage.queue.add("Amen.")
    mastodon.script(Fault.UNAUTHORISED)
    stage.run()
    assert cli("queue", "reject", 1).status == 0
    stage.restart()
    stage.run(2 * HOUR)
    assert mastodon.posts == [] and stage.queue.history() == []


def test_a_post_that_may_have_landed_cannot_be_taken_back_until_it_is_looked_up(client, stage, mastodon):
    stage.queue.add("Amen.")
    mastodon.script(Fault.STORED_THEN_DROPPED)
    stage.run()
    page = client.get("/queue").text
    assert "may have landed" in texts(page, ".departure")[0] and not nodes(page, "#post-1 footer")
    assert [act(client, f"/1/{action}").status_code for action in ("reject", "take-back")] == [400, 400]
    stage.run(HOUR)
    assert stage.states() == ["sent"] and mastodon.texts == ["Amen."]


def test_a_post_whose_look_ups_all_fail_is_held_on_the_page(client, stage, mastodon, monkeypatch):
    def fail(*_):
        raise TryLater("The timeline is down.")

    stage.queue.add("Amen.")
    mastodon.script(Fault.DROPPED)
    stage.run()
    monkeypatch.setattr(MastodonService, "find", fail)
    stage.run(HOUR)
    assert "The timeline is down" in texts(client.get("/queue").text, "#unsettled .banner.reading")[0]
    assert [act(client, f"/1/{action}").status_code for action in ("reject", "take-back")] == [400, 400]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("a.py is missing. Copy b.py there, or try --dry-run.", "a.py is missing. Copy b.py there."),
        ("It has several bots. Add --bot with one of: a, b.", "It has several bots."),
        ("A well--known dash. It stays -- whole.", "A well--known dash. It stays -- whole."),
    ],
)
def test_advice_about_flags_is_left_out(message, shown):
    assert without_flags(message) == shown


@pytest.mark.parametrize(
    ("verdict", "state", "copies"), [("sent", "sent", 0), ("resend", "sent", 1), ("skip", "skipped", 0)]
)
def test_a_held_delivery_is_settled(client, stage, mastodon, verdict, state, copies):
    stage.queue.add("Amen.")
    mastodon.script(Fault.DROPPED)
    stage.run()
    stage.clock.sleep(25 * HOUR)
    stage.run()
    assert verdict in [
        each.attributes["value"] for each in nodes(client.get("/queue").text, "#unsettled [name=verdict]")
    ]
    assert not nodes(act(client, "/1/resolve", verdict=verdict, service="mastodon").text, "#unsettled")
    stage.run(2 * HOUR)
    assert (stage.states(), len(mastodon.posts)) == ([state], copies)


def test_a_refused_post_of_the_owners_needs_the_owner(client, stage, mastodon):
    stage.queue.add("Amen.")
    mastodon.script(Fault.REFUSED)
    stage.run()
    assert "refused for Mastodon" in texts(client.get("/queue").text, "#unsettled .banner.bad")[0]


def test_a_post_outlives_its_bot_and_can_be_rejected(client, stage):
    stage.queue.add("Amen.")
    write_config(stage.folder, bots=["other"])
    assert texts(client.get("/queue").text, "#queued p.words") == ["Amen."]
    assert not nodes(act(client, "/1/reject").text, ".post")


def test_status_has_the_next_slot_the_health_and_the_links(client, stage, mastodon):
    stage.queue.add("Amen.")
    stage.run(600)
    page = client.get("/status").text
    assert texts(page, ".facts b")[0] == "in 50 min"
    assert "is working. It last answered on" in texts(page, ".services .ok")[0]
    assert nodes(page, ".past a")[0].attributes["href"] == stage.queue.get(1).deliveries[0].url
    stage.queue.add("Selah.")
    mastodon.script(Fault.UNAUTHORISED)
    stage.run(HOUR)
    assert "rhapsode login mastodon" in texts(client.get("/status").text, ".services .paused")[0]


def test_posts_and_what_servers_say_stay_text(client, stage):
    assert texts(act(client, "", text=MARKUP).text, "#queued .words") == [MARKUP, MARKUP]
    stage.run(60)
    stage.ledger.change(
        "UPDATE deliveries SET url = 'javascript:alert(1)', detail = ?", f"{MARKUP} `{MARKUP}`"
    )
    page = client.get("/status").text
    assert texts(page, ".past .words") == texts(page, ".past code") == [MARKUP]
    assert not nodes(page, "[onerror], main script, .past a")
