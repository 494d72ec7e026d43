"""`rhapsode web` as a process of its own, and in a real browser."""

import re
import shutil
import socket
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from bots import process, wait_for, write_config
from pages import MARKUP
from rhapsode_bot.bots.queue import open_queue
from servers import write_credentials

PATIENCE = 120_000  # Milliseconds, for a loaded machine.
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@contextmanager
def served(folder, *arguments):
    with process(folder, "web", "--port", 0, *arguments, log="web.txt"):
        log = folder / "web.txt"
        wait_for(lambda: "\n" in log.read_text())
        yield log.read_text().splitlines()[0]


@pytest.fixture
def page(browser, tmp_path, model_path, mastodon):
    write_credentials(tmp_path, mastodon)
    write_config(tmp_path, model=str(model_path), post_to=["mastodon"], review=True, every="1s")
    with served(tmp_path) as address, browser.new_context(base_url=urljoin(address, "/")) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(address)
        yield page
    assert faults == []


def press(page, keys, notice):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#notices")).to_contain_text(notice)


def test_from_a_seed_to_mastodon(page, tmp_path, mastodon):
    assert "token" not in page.url
    page.get_by_label("Seed").fill("And Moses")
    for _ in range(20):  # A guard may object to any one sample.
        shown = page.query_selector("#result > *")
        page.get_by_role("button", name="Sample").click()
        shown.wait_for_element_state("hidden")
        if page.get_by_role("button", name="Queue it").count():
            break
    assert page.locator(".raw").text_content().startswith("And Moses")
    found = page.locator(".raw mark").text_content()
    page.get_by_role("button", name="Queue it").click()
    expect(page.get_by_role("button", name="Queued")).to_be_disabled()

    page.get_by_role("link", name="Queue").click()
    page.get_by_role("button", name="Ask for more").click()
    candidate = page.locator("#post-2 p.words").text_content()
    page.locator("#post-2").get_by_role("button", name="Approve").click()
    expect(page.locator("#queued .post")).to_have_count(2)
    with process(tmp_path, "run"), open_queue(tmp_path) as queue:
        wait_for(lambda: queue.get(2).deliveries[0].state == "sent")
    assert mastodon.texts == [found, candidate]

    page.get_by_role("link", name="Status").click()
    expect(page.get_by_role("link", name="Mastodon: sent")).to_have_count(2)
    page.set_viewport_size({"width": 340, "height": 700})
    for path in ("/", "/queue", "/status", "/models"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_the_queue_by_keyboard_alone(page, tmp_path):
    page.goto("/queue")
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
    with open_queue(tmp_path) as queue:
        assert [entry.stage for entry in queue.everything()] == ["candidate", "rejected", "queued"]
        assert queue.get(3).text == f"rake {MARKUP}"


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
