"""The page through Flask's test client and in a browser, on a stage whose bot has a scripted model."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

import rhapsode
from bots import model_in, stage_fixture  # noqa: F401
from pages import TOKEN, admitted, serving
from rhapsode.model import Model
from rhapsode.modelfile import read
from rhapsode_bot.web.context import WebContext

PATIENCE = 30_000  # Milliseconds, for a loaded machine.
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The test moves the page's clock, and says when it refreshes.
BY_HAND = "window.time = 0; performance.now = () => time; setInterval = (step) => (window.refresh = step)"


@pytest.fixture
def client(stage, mastodon):
    stage.set_up(mastodon, review=True, banned_words=["turnips"])
    return admitted(WebContext([], stage.queue))


@pytest.fixture
def says(monkeypatch, client, stage, model_path):
    """Has the bot's model give these samples in turn. Returns what it is asked for."""
    known = model_in(stage.folder / "model.h5", None).fingerprints
    model = replace(read(model_path), fingerprints=known)
    monkeypatch.setattr(rhapsode, "load", lambda _: model)
    real = Model.generate

    def script(*samples):
        supply, asked = iter(samples), []

        def generate(model, prompt, count, options, on_text=None, **_how):
            if options.rhyme and not prompt:
                return real(model, prompt, count, options)
            asked.append((count, options))
            text = next(supply)
            return [SimpleNamespace(text=text(on_text) if callable(text) else text)]

        monkeypatch.setattr(Model, "generate", generate)
        return asked

    return script


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def window(browser):
    """A browser profile, in which no script may fail or be blocked."""
    faults = []
    with browser.new_context(viewport={"width": 1000, "height": 1200}, has_touch=True) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        yield context
    assert faults == []


@pytest.fixture
def tab(window, client):
    """Opens a path of the client's app in a new tab."""
    window.add_init_script(BY_HAND)
    with ExitStack() as stack:
        site = stack.enter_context(serving(client.application))

        def open_tab(path):
            page = window.new_page()
            page.goto(f"{site}{path}?token={TOKEN}")
            return page

        open_tab.site = site
        open_tab.stop = stack.close
        yield open_tab
        for page in window.pages:
            page.close()
