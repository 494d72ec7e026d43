import pytest

from bots import HOUR, write_config
from pages import MARKUP, nodes, texts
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
    entry = stage.desk.add("Amen.")
    answer = act(client, path, **form)
    assert answer.status_code == 400 and words in answer.text
    assert stage.desk.everything() == [entry]


def test_a_stale_card_cannot_change_a_sent_post(client, stage):
    stage.desk.add("Amen.")
    stage.run(60)
    answer = client.post("/queue/1/reject", headers={"Accept": "text/html"})
    assert "sending has begun" in texts(answer.text, "[role=alert]")[0]


@pytest.mark.parametrize(
    ("verdict", "state", "copies"), [("sent", "sent", 0), ("resend", "sent", 1), ("skip", "skipped", 0)]
)
def test_a_held_delivery_is_settled(client, stage, mastodon, verdict, state, copies):
    stage.desk.add("Amen.")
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
    stage.desk.add("Amen.")
    mastodon.script(Fault.REFUSED)
    stage.run()
    assert "refused for Mastodon" in texts(client.get("/queue").text, "#unsettled .banner")[0]


def test_a_post_outlives_its_bot_and_can_be_rejected(client, stage):
    stage.desk.add("Amen.")
    write_config(stage.folder, bots=["other"])
    assert texts(client.get("/queue").text, "#queued p.words") == ["Amen."]
    assert not nodes(act(client, "/1/reject").text, ".post")


def test_status_has_the_next_slot_the_health_and_the_links(client, stage, mastodon):
    stage.desk.add("Amen.")
    stage.run(600)
    page = client.get("/status").text
    assert texts(page, ".facts b")[0] == "in 50 min"
    assert texts(page, ".services .ok")[0].endswith("is working.")
    assert nodes(page, ".past a")[0].attributes["href"] == stage.desk.get(1).deliveries[0].url
    stage.desk.add("Selah.")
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
