"""Loopback stand-ins for Mastodon, X and Bluesky, with faults on demand. They need no pytest.

with MastodonServer() as mastodon, XServer() as x:
    write_credentials(folder, mastodon, x)
    mastodon.script(Fault.STORED_THEN_504)        # what happens to the next post
    x.fail_at_random(1 / 3, seed=1)
    ...
    assert mastodon.texts == ["Amen."]
"""

from servers.base import FLAKY, Answer, Fault, Stored
from servers.bluesky import BlueskyServer
from servers.mastodon import MastodonServer
from servers.x import XServer

__all__ = [
    "FLAKY",
    "Answer",
    "BlueskyServer",
    "Fault",
    "MastodonServer",
    "Stored",
    "XServer",
    "write_credentials",
]


def write_credentials(folder, *servers):
    path = folder / "credentials.py"
    lines = [f"{key} = {value!r}\n" for server in servers for key, value in server.credentials.items()]
    path.write_text("".join(lines), encoding="utf-8")
    return path
