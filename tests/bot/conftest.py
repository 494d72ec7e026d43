"""A loopback server for each service. `servers.write_credentials` points a folder at them."""

import pytest

from servers import BlueskyServer, MastodonServer, XServer


@pytest.fixture
def mastodon():
    with MastodonServer() as server:
        yield server


@pytest.fixture
def x():
    with XServer() as server:
        yield server


@pytest.fixture
def bluesky():
    with BlueskyServer() as server:
        yield server


@pytest.fixture(params=["mastodon", "x", "bluesky"])
def server(request):
    """Each of the three in turn."""
    return request.getfixturevalue(request.param)
