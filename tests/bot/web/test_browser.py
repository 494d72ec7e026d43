"""The page in a real browser, and `rhapsode web` as a process of its own."""

import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import requests
from playwright.sync_api import expect

import rhapsode
from bots import HOUR, Stage, process, wait_for, write_config
from pages import MARKUP, TOKEN, serving
from rhapsode.modelfile import read
from rhapsode.record import Base
from rhapsode_bot.ledger import posts
from rhapsode_bot.web.app import create_app
from rhapsode_bot.web.context import WebContext
from servers import Fault, write_credentials

GOOD = "The miller counted the lamps by the river."


@contextmanager
def served(folder, *arguments):
    with process(folder, "web", "--port", 0, *arguments, log="web.txt"):
        log = folder / "web.txt"
        wait_for(lambda: "\n" in log.read_text())
        yield log.read_text().splitlines()[0]


def candidates(stage, *texts):
    for text in texts:
        posts.add(stage.ledger, "bot:kjv", text, "candidate", reason="it reads best")


def stages(stage):
    return [entry.stage for entry in stage.queue.everything()]


def later(page):
    page.evaluate("time += 5000")


def refresh(page):
    page.evaluate("refresh()")


def told(page, words):
    expect(page.locator("#notices")).to_contain_text(words)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def button(page, name, within="body"):
    return page.locator(within).get_by_role("button", name=name).first


def click(page, name, within="body", notice=None):
    later(page)
    button(page, name, within).click()
    if notice:
        told(page, notice)


def press(page, keys, notice):
    later(page)
    for key in keys:
        page.keyboard.press(key)
    told(page, notice)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def nothing_is_sent(page, gesture):
    page.evaluate("window.submits = 0; addEventListener('submit', () => submits++, { once: true })")
    gesture()
    assert page.evaluate("submits") == 0


def test_from_a_seed_to_mastodon(window, tmp_path, model_path, mastodon):
    write_credentials(tmp_path, mastodon)
    write_config(tmp_path, model=str(model_path), post_to=["mastodon"], undo="0s")
    with served(tmp_path) as address:
        page = window.new_page()
        page.goto(address)
        assert "token" not in page.url
        page.get_by_label("Seed").fill("And Moses")
        for _ in range(20):  # A guard may object to any one sample.
            button(page, "Sample").click()
            expect(page.locator("[aria-busy]")).to_have_count(0)
            if button(page, "Queue it").count():
                break
        found = page.locator(".raw mark").text_content()
        button(page, "Queue it").click()
        expect(button(page, "Queued")).to_be_disabled()
        with Stage(tmp_path) as stage:
            stage.restart()
            stage.run()
        assert mastodon.texts == [found]
        page.get_by_role("link", name="Status").click()
        expect(page.get_by_role("link", name="Mastodon: sent")).to_have_count(1)
        page.set_viewport_size({"width": 340, "height": 700})
        for path in ("/", "/queue", "/status", "/models"):
            page.goto(address.partition("/?")[0] + path)
            assert page.evaluate("scroller.scrollWidth <= scroller.clientWidth && innerWidth") == 340


def test_the_queue_by_keyboard_alone(tab, stage):
    page = tab("/queue")
    press(page, "m", "3 new candidates")
    press(page, "jjkr", "Post 2 is rejected")
    page.keyboard.press("e")
    editor = page.get_by_label("Text of post 3")
    editor.fill("jar " * 150)
    expect(page.locator("#post-3 .over")).to_contain_text("599 / 500")
    press(page, ["Control+Enter"], "too long for mastodon")
    expect(editor).to_have_value("jar " * 150)
    editor.fill("")
    page.keyboard.type("rake ")  # In a field, letters are no commands.
    page.keyboard.insert_text(MARKUP)
    press(page, ["Control+Enter"], "Post 3 is saved")
    expect(page.locator("#post-3 p.words")).to_have_text(f"rake {MARKUP}")
    press(page, ["e", "x", "Escape", "a"], "Post 3 is queued")
    expect(page.locator("#post-1")).to_be_focused()
    assert (stages(stage), stage.queue.get(3).text) == (["candidate", "rejected", "queued"], f"rake {MARKUP}")
    press(page, "u", "Post 3 waits for review again")
    page.reload()
    expect(page.locator("#rejected")).to_contain_text(stage.queue.get(2).text)
    press(page, "u", "Post 2 waits for review again")
    assert stages(stage) == ["candidate"] * 3


def test_a_stale_tab_is_refused_shown_the_post_and_keeps_what_was_typed(tab, stage, mastodon):
    candidates(stage, "One.", "Two.", "Three.", "Four.", "Five.")
    page = tab("/queue")
    expect(page.locator("#post-1 .reason")).to_contain_text("it reads best")
    stage.queue.edit(1, "A half-finished dr")
    stage.queue.reject(2)
    click(page, "Approve", "#post-2", "It is rejected now")
    # That answer brought the draft, which has no buttons until it is read.
    expect(page.locator("#post-1 p.words")).to_have_text("A half-finished dr")
    expect(button(page, "Approve", "#post-1")).to_have_count(0)
    page.locator("#post-1").focus()
    later(page)
    nothing_is_sent(page, lambda: page.keyboard.press("a"))
    click(page, "I have read it", "#post-1")
    stage.queue.edit(1, "Another dr")
    click(page, "Approve", "#post-1", "post 1 has changed since you saw it")
    expect(page.locator("#post-1 p.words")).to_have_text("Another dr")

    for post in (3, 4):
        click(page, "Edit", f"#post-{post}")
        page.get_by_label(f"Text of post {post}").fill(f"Mine, for {post}.")
    stage.queue.edit(3, "Theirs.")
    stage.queue.reject(4)
    refresh(page)
    click(page, "Save", "#post-3", "post 3 has changed")
    expect(page.locator("#post-3 p.words")).to_be_visible()
    expect(page.locator("#post-3 p.words")).to_have_text("Theirs.")
    expect(page.get_by_label("Text of post 3")).to_have_value("Mine, for 3.")
    click(page, "Save", "#post-4", "What you typed is under")
    expect(page.get_by_label("Write your own")).to_have_value("Mine, for 4.")
    assert stage.queue.get(3).text == "Theirs."
    stage.run(2 * HOUR)
    assert mastodon.attempts == []


def test_an_old_tab_cannot_act_on_another_folder_and_no_other_server_gets_a_key(
    tab, stage, mastodon, window, tmp_path_factory
):
    candidates(stage, "One.")
    page = tab("/queue")
    received = []

    def neighbour(request, answer):
        received.append({name: value for name, value in request.items() if name.startswith("HTTP_")})
        answer("200 OK", [("Content-Type", "text/html")])
        return [b"Hello."]

    with serving(neighbour) as elsewhere:
        second = tab("/status")
        with second.expect_navigation():
            second.evaluate("address => location = address", elsewhere)
        assert second.evaluate("[document.cookie, localStorage.length, sessionStorage.length]") == ["", 0, 0]
    assert TOKEN not in str(received) and "HTTP_COOKIE" not in received[0] and window.cookies() == []

    tab.stop()
    with Stage(tmp_path_factory.mktemp("other")) as other:
        candidates(other.set_up(mastodon, review=True), "The other bot's.")
        with serving(create_app(WebContext([], other.queue), "new"), urlsplit(tab.site).port):
            second.goto(f"{tab.site}/queue")
            expect(second.get_by_role("alert")).to_contain_text("Open the whole address")
            second.goto(f"{tab.site}/queue?token=new")
            page.get_by_label("Write your own").fill("Kept.")
            click(page, "Approve", notice="from an earlier start")
            expect(page.get_by_label("Write your own")).to_have_value("Kept.")
        assert stages(other) == stages(stage) == ["candidate"]


def test_one_gesture_is_one_action(tab, stage):
    candidates(stage, *(f"Number {number}." for number in range(1, 9)))
    page = tab("/queue")
    for point, name, notice in (
        (page.mouse.click, "Approve", "1 is queued"),
        (page.touchscreen.tap, "Reject", "2 is rejected"),
    ):
        later(page)
        spot = middle(button(page, name))
        point(*spot)
        told(page, notice)
        assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).textContent", spot).startswith(name)
        nothing_is_sent(page, lambda point=point, spot=spot: point(*spot))
    click(page, "Edit")
    later(page)
    nothing_is_sent(page, button(page, "Cancel").dblclick)
    press(page, "a", "3 is queued")
    nothing_is_sent(page, lambda: page.keyboard.press("a"))

    later(page)
    stage.queue.reject(4)  # A refresh then brings post 5 under the pointer.
    spot = middle(button(page, "Approve"))
    refresh(page)
    nothing_is_sent(page, lambda: page.mouse.click(*spot))

    later(page)
    page.set_viewport_size({"width": 390, "height": 500})
    page.locator("#post-5").focus()
    page.evaluate("scroller.scrollTo(0, scroller.scrollHeight)")
    nothing_is_sent(page, lambda: page.keyboard.press("a"))
    expect(page.locator("#post-5 p.words")).to_be_in_viewport(ratio=1)
    assert stages(stage) == ["queued", "rejected", "queued", "rejected", *["candidate"] * 4]
    assert page.evaluate("scroller.getBoundingClientRect().bottom <= notices.getBoundingClientRect().top")
    click(page, "Close")
    expect(page.locator(".notice")).to_be_hidden()


def test_held_cards_say_where_to_look_and_are_settled_one_at_a_time(tab, stage, mastodon):
    for text in ("Amen.", "Selah."):
        stage.queue.add(text)
        mastodon.script(Fault.DROPPED)
        stage.run()
        stage.clock.sleep(25 * HOUR)
    stage.run()
    page = tab("/queue")
    expect(page.locator("#post-1")).to_contain_text(
        re.compile(r"It was tried on \w+ \d+ \w+ \d+, \d\d:\d\d UTC")
    )
    expect(page.locator("#post-1 a")).to_have_attribute("href", f"https://{mastodon.host}/@kjv")
    spot = middle(button(page, "It is there"))
    page.mouse.dblclick(*spot)
    told(page, "Post 1 is marked as sent")
    nothing_is_sent(page, lambda: page.mouse.click(*spot))
    assert stage.states() == ["sent", "held"]


def test_write_your_own_keeps_its_bot_and_has_a_meter(tab, stage, mastodon):
    stage.set_up(mastodon, bots={"kjv": {}, "hymns": {"suffix": "#hymn"}}, review=True)
    page = tab("/queue")
    page.locator("#write").get_by_label("Bot").select_option("hymns")
    for number, text in enumerate(["Amen.", "Selah."], 1):
        page.get_by_label("Write your own").fill(text)
        expect(page.locator("#write .meters")).to_contain_text(f"{len(text) + 6} / 500")
        click(page, "Queue it", notice=f"Post {number} is queued for hymns")
        expect(page.get_by_label("Write your own")).to_have_value("")
    expect(page.locator("#post-1 p.words")).to_have_text("Amen. #hymn")
    page.reload()
    expect(page.locator("#write").get_by_label("Bot")).to_have_value("hymns")


def test_an_approval_can_be_taken_back_and_an_edit_holds_its_post(tab, stage, mastodon):
    candidates(stage, "One.", "Two.")
    stage.run()
    page = tab("/queue")
    click(page, "Approve", "#post-1", "Post 1 is queued for kjv. It goes out at")
    expect(page.locator("#post-1")).to_contain_text("Goes out in 30 s")
    stage.run(20)
    refresh(page)
    expect(page.locator("#post-1")).to_contain_text("Goes out in 10 s")
    click(page, "Take it back", notice="waits for review again")
    stage.run(60)
    click(page, "Approve", "#post-2", "Post 2 is queued")
    expect(page.locator("#post-2")).to_contain_text("Goes out in 30 s")
    with page.expect_response("**/typing"):
        click(page, "Edit", "#post-2")
    stage.run(300)
    page.get_by_label("Text of post 2").fill("Two, corrected.")
    refresh(page)
    click(page, "Save", notice="Post 2 is saved")
    assert stage.times_of_posts(mastodon, 60) == [30] and mastodon.texts == ["Two, corrected."]
    refresh(page)
    expect(page.locator("#post-2")).to_have_count(0)


def test_every_page_tells_of_what_status_does(tab, stage, mastodon, cli):
    stage.queue.add("Amen.")
    mastodon.script(Fault.UNAUTHORISED)
    stage.run()
    page = tab("/status")
    expect(page.locator(".facts")).to_contain_text("1 to go out")
    expect(page.locator(".services")).to_contain_text("It last answered on")
    stage.ledger.note("manner", "once")
    (stage.folder / "model.h5").write_text("broken")
    said = cli("status")
    assert said.status == 1 and "is not a model" in said.out and "last answered" in said.out
    with (stage.folder / "rhapsode.toml").open("a") as config:
        config.write("baned_words = []\n")
    posts.enqueue(stage.ledger, "pipe:1", "From the pipe.", ["mastodon"])
    refresh(page)
    expect(page.locator(".pipe")).to_contain_text("The pipe stopped")
    for name in ("Status", "Models", "Playground", "Queue"):
        page.locator("nav").get_by_role("link", name=name).click()
        expect(page.locator("#health")).to_contain_text(
            re.compile("baned_words.*paused.*is not a model", re.S)
        )
        assert "--" not in page.locator("main").inner_text()
    click(page, "Reject", "#post-1", "Post 1 is rejected")


def test_history_is_in_order_of_time_and_retracts(tab, stage, mastodon, bluesky):
    stage.set_up(mastodon, bluesky, review=True)
    candidates(stage, "Written first.", "Sent first.")
    for post in (2, 1):
        stage.queue.approve(post)
        stage.run(HOUR)
    page = tab("/status")
    expect(page.locator(".past .words")).to_have_text(["Written first.", "Sent first."])
    page.locator("#post-1 summary").click()
    refresh(page)
    bluesky.script_reads(Fault.UNAVAILABLE)
    click(
        page,
        "Delete it from Mastodon and Bluesky",
        notice="deleted from Mastodon. It is not deleted from Bluesky yet",
    )
    assert mastodon.texts == ["Sent first."]
    page.locator("nav").get_by_role("link", name="Queue").click()
    click(page, "Try again to delete it", notice="It is deleted from Bluesky")
    assert bluesky.texts == ["Sent first."]


def test_a_reply_shows_its_mention_and_audience_and_comes_back_when_replies_are_off(tab, stage, mastodon):
    stage.set_up(mastodon, review="replies", replies=True)
    stage.run(1)
    mention = mastodon.mention("What is the news?", visibility="direct")
    stage.run(120)
    page = tab("/queue")
    expect(page.locator(".reply")).to_contain_text("its reader alone")
    expect(page.locator(".reply a")).to_have_attribute("href", re.compile(f"/@ann@example.org/{mention}$"))
    click(page, "Approve", notice="is queued")
    stage.set_up(mastodon, review="replies").run(60)
    refresh(page)
    expect(page.locator("#unsettled")).to_contain_text("replies are switched off")


def test_the_playground_follows_its_bot_and_keeps_its_form(tab, says, stage, mastodon):
    hymns = {
        "model": "hymns.h5",
        "temperature": 0.3,
        "prompts": ["The miller"],
        "prefix": "Lo:",
        "limit": 100,
    }
    stage.set_up(mastodon, bots={"kjv": {}, "hymns": hymns})
    shown = threading.Event()

    def slowly(on_text):
        on_text(" counted the")
        assert shown.wait(60)
        return " counted the lamps by the river.\nAnd then"

    says(slowly)
    page = tab("/")
    page.get_by_label("Bot").select_option("hymns")
    expect(page.locator("select[name=model]")).to_have_value("hymns")
    expect(page.get_by_label("Rhyme scheme")).to_be_disabled()
    expect(page.locator("#no-verse")).to_contain_text("letter by letter")
    click(page, "Sample")
    expect(page.locator(".raw")).to_have_text("The miller counted the")
    shown.set()
    expect(page.locator(".framed .words")).to_have_text(f"Lo: {GOOD}")
    expect(page.locator(".meters")).to_contain_text("Own limit 46 / 100")
    click(page, "Queue it for hymns", notice="Post 1 is queued for hymns")
    click(page, "Undo", notice="waits for review again")
    page.locator("select[name=model]").select_option("model")
    page.locator("nav").get_by_role("link", name="Queue").click()
    for move in (page.go_back, page.reload):
        move()
        form = page.evaluate("Object.fromEntries(new FormData(document.forms['sample-form']))")
        assert form == {
            "bot": "hymns",
            "model": "model",
            "seed": "The miller",
            "temperature": "0.3",
            "length": "500",
        }
        expect(page.locator(".raw .prompt")).to_have_text("The miller")


def test_the_playground_gives_true_advice(tab, says, stage):
    says(f" {GOOD} And so it went on.\nand", *["and so"] * 3, "A long line\n" * 50)
    page = tab("/")

    def sample(**fields):
        for name, value in fields.items():
            page.locator(f"[name={name}]").fill(value)
        click(page, "Sample")
        expect(page.locator("[aria-busy]")).to_have_count(0)

    sample(seed="مرحبا")
    assert page.locator(".raw").evaluate("words => getComputedStyle(words).direction") == "ltr"
    sample(seed="", temperature="0")
    expect(page.locator("#result .bad")).to_contain_text("At temperature 0")
    sample(length="100-200")
    told(page, "whole number from 1 to 2,000")
    page.evaluate("verse.disabled = false")
    sample(length="100", temperature="1", syllables="0.5")
    told(page, "not a count of syllables")
    sample(syllables="5,7,5")
    expect(page.locator("#result .bad")).to_contain_text("Ask for fewer lines")
    expect(page.locator(".meters .over")).to_have_text(re.compile("Mastodon"))
    expect(page.locator(".meters .unused")).to_have_count(2)
    with (stage.folder / "rhapsode.toml").open("a") as config:
        config.write("baned_words = []\n")
    sample()
    told(page, "baned_words")


def test_models_are_grouped_by_corpus_and_judged(tab, stage, mastodon, model_path, monkeypatch):
    model = read(model_path)

    def trained(bits, digest, **changes):
        history = [replace(model.training.checkpoint, held_out_bits=bits)]
        training = replace(model.training, history=history, kept=0, **changes)
        return replace(model, training=training, corpus=replace(model.corpus, digest=digest))

    models = {
        "old": trained(2.0, "a"),
        "psalms": trained(1.0, "b"),
        "new": trained(1.5, "a", sources=["diary.txt"], base=Base("a/base", "1", "apache-2.0", 10)),
    }
    monkeypatch.setattr(rhapsode, "load", lambda path: models[path.stem])
    write_config(stage.folder, bots={name: {"model": f"{name}.h5"} for name in models})
    page = tab("/models")
    expect(page.locator("h2")).to_have_text(["diary.txt", "The corpus of psalms"])
    expect(page.locator(".verdict")).to_contain_text(["new predicts it better than old", "Only psalms"])
    expect(page.locator("table").first).to_contain_text("a/base, licence apache-2.0")


def test_a_model_alone_is_served_and_leaves_no_ledger(tmp_path, model_path):
    with served(tmp_path, model_path) as address, requests.Session() as session:
        session.trust_env = False
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
        assert "Playground" in session.get(address, timeout=120).text
    assert [path.name for path in tmp_path.iterdir()] == ["web.txt"]


def test_what_cannot_be_served_gets_one_line(cli, model_path):
    assert "Name a model" in cli("web").refusal()
    assert "no model at gone.h5" in cli("web", "gone", "--port", 0).refusal()
    assert "is missing" in cli("web", model_path, "--config", "gone.toml", "--port", 0).refusal()
    assert "no port 70000" in cli("web", model_path, "--port", 70_000).refusal()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in cli("web", model_path, "--port", taken.getsockname()[1]).refusal()
