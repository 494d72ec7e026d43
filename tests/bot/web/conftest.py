"""The page through Flask's test client, on a stage whose bot has a scripted model."""

import pytest

from bots import stage_fixture  # noqa: F401
from pages import admitted
from rhapsode_bot.web.context import WebContext
from servers import MastodonServer


@pytest.fixture
def mastodon():
    with MastodonServer() as server:
        yield server


@pytest.fixture
def client(stage, mastodon):
    stage.set_up(mastodon, review=True, banned_words=["turnips"])
    return admitted(WebContext([], stage.queue))
