"""Where a person can look at an account or a mention. The ledger keeps only the services' ids."""

import json
from urllib.parse import quote

from rhapsode_bot.ledger.posts import Reply


def account_link(account: str, name: str) -> str:
    service, _, rest = account.partition(":")
    host, _, number = rest.rpartition(":")
    if service == "bluesky":
        return f"https://bsky.app/profile/{quote(rest, ':')}"
    if service == "x":
        return f"https://x.com/i/user/{quote(number)}"
    user = name.lstrip("@").partition("@")[0]
    return f"https://{host}/@{quote(user)}" if user else f"https://{host}/web/accounts/{quote(number)}"


def mention_link(reply: Reply, account: str) -> str:
    """`account` is the bot's own: on Mastodon a mention's id holds on that server only."""
    if reply.service == "bluesky":
        record = json.loads(reply.target)["parent"]["uri"].rpartition("/")[2]
        return f"https://bsky.app/profile/{quote(reply.author_id, ':')}/post/{quote(record)}"
    host = account.partition(":")[2].rpartition(":")[0]
    return f"https://{host}/{quote(reply.author, '@')}/{quote(reply.target)}" if host else ""
