import pytest

from bots import HOUR, write_config
from pages import MARKUP, nodes, texts
from rhapsode_bot.ledger import posts, slots
from servers import Fault


def act(client, path, **form):
    return client.post(f"/queue{path}", data=form, follow_redirects=True)


def test_only_what_is_approved_goes_out_as_it_was_edited(client, stage, mastodon):
    assert len(texts(act(client, "/more").text, "#candidates .post")) == 3
    act(client, "/1/edit", text="One line,\r\nand another.")
    act(client, "/1/approve")
    page = act(client, "/2/reject").text
    assert texts(page, "#queued p.words") == ["One line, and another."]
    assert [each.id for each in nodes(page, "#candidates .post")] == ["post-3"]
    assert nodes(page, "#notices form")[0].attributes["action"] == "/queue/2/approve"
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
        ("/" + "9" * 30 + "/approve", {}, "has no post"),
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
        action = nodes(page, "#queued form.reading")[0].attributes["action"]
        return client.post(action, follow_redirects=True).text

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
    few = queries()
    queue_many(stage, range(30, 600))
    assert queries() == few


def test_a_stale_card_cannot_change_a_sent_post(client, stage):
    stage.queue.add("Amen.")
    stage.run(60)
    answer = client.post("/queue/1/reject", headers={"Accept": "text/html"})
    assert "sending has begun" in texts(answer.text, "[role=alert]")[0]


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
        each.attributes["value"] for each in nodes(client.get("/queue").text, "#unsettled button")
    ]
    assert not nodes(act(client, "/1/resolve", verdict=verdict, service="mastodon").text, "#unsettled")
    stage.run(2 * HOUR)
    assert (stage.states(), len(mastodon.posts)) == ([state], copies)


def test_a_refused_post_of_the_owners_needs_the_owner(client, stage, mastodon):
    stage.queue.add("Amen.")
    mastodon.script(Fault.REFUSED)
    stage.run()
    assert "refused for Mastodon" in texts(client.get("/queue").text, "#unsettled .banner")[0]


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
    assert texts(page, ".services .ok")[0].endswith("is working.")
    assert nodes(page, ".past a")[0].attributes["href"] == stage.queue.get(1).deliveries[0].url
    stage.queue.add("Selah.")
    mastodon.script(Fault.UNAUTHORISED)
    stage.run(HOUR)
    assert "rhapsode login mastodon" in texts(client.get("/status").text, ".services .paused")[0]


def test_posts_and_what_servers_say_stay_text(client, stage):
    assert texts(act(client, "", text=MARKUP).text, "#queued .words") == [MARKUP, MARKUP]
    stage.run()
    stage.ledger.change(
        "UPDATE deliveries SET url = 'javascript:alert(1)', detail = ?", f"{MARKUP} `{MARKUP}`"
    )
    page = client.get("/status").text
    assert texts(page, ".past .words") == texts(page, ".past code") == [MARKUP]
    assert not nodes(page, "[onerror], main script, .past a")
