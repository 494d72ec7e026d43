"""`rhapsode corpus timeline`: keeps a JSON Lines file of one account's public posts up to date."""

from __future__ import annotations

import json
import re
from collections import Counter
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rhapsode.console import say
from rhapsode.errors import CorpusError
from rhapsode_bot.files.names import CREDENTIALS
from rhapsode_corpora.documents import Tally, counted
from rhapsode_corpora.files.decoding import decode

if TYPE_CHECKING:
    from rhapsode_bot.services.timeline import Record, Timeline

_SMALLEST_PAGE = 20  # No server cuts its list off sooner.


def timeline(
    handle: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias=("--out", "-o"))] = None,
    server: str | None = None,
    credentials: Path = CREDENTIALS,
) -> None:
    """Fetch the public posts of your own Mastodon or Bluesky account, or bring their file up to date.

    A post that you have deleted leaves the file. Imitate only those who have agreed to it.

    Parameters
    ----------
    handle
        @you@example.social, you.bsky.social, or the address of the profile.
    output
        The file to keep them in, which can then be given as a corpus. By default HANDLE.jsonl.
    server
        The server to ask, when it is not the one in the handle.
    credentials
        Its Mastodon token is used if it is for that server, and the server shows nothing without a login.
    """
    from rhapsode_bot.services.timeline import (
        open_timeline,
    )  # With requests, which --help should not wait for.

    account = open_timeline(handle, server, credentials)
    path = output or Path(re.sub(r"[^\w.@-]", "_", account.author).lstrip(".") + ".jsonl")
    before = _load(path, account.author)
    tally = Tally()
    scratch = path.with_name(f".{path.name}.part")
    try:
        scratch.touch()  # A place that cannot be written should fail now, not after an hour.
        posts = _fetch(account, before, tally.left_out)
        if not posts:
            stale = f" If you have deleted them all, delete {path} too." if before else ""
            nothing = f"{account.author} shows no public post of its own, so nothing was written."
            raise CorpusError(" ".join([nothing, *tally.lines()]) + stale)
        ordered = sorted(posts.values(), key=lambda post: str(post["created_at"]))
        scratch.write_text("".join(json.dumps(post, ensure_ascii=False) + "\n" for post in ordered), "utf-8")
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    gone = f" {removed:,} removed," if (removed := len(before.keys() - posts)) else ""
    say(f"{counted(len(posts.keys() - before), 'new post')},{gone} {len(posts):,} in all.")
    for line in tally.lines():
        say(line)
    print(path)


def _fetch(account: Timeline, before: dict[str, Record], left_out: Counter[str]) -> dict[str, Record]:
    """Read every page, since only its absence tells that a post was deleted."""
    posts: dict[str, Record] = {}
    cursor = ""
    for number in count(1):
        page = account.page(cursor)
        if cursor and page.older == cursor:  # The server cannot page, so it may hide the older posts.
            if posts and len(page.posts) + page.left_out.total() >= _SMALLEST_PAGE:
                say("The server shows only its latest posts. Older ones stay in the file, deleted or not.")
                oldest = min(post["created_at"] for post in posts.values())
                return {key: post for key, post in before.items() if post["created_at"] < oldest} | posts
            break
        left_out.update(page.left_out)
        posts.update((post["id"], post) for post in page.posts)
        if not (cursor := page.older):
            break
        if number % 10 == 0:
            say(f"{counted(len(posts), 'post')} so far.")
    return posts


def _load(path: Path, author: str) -> dict[str, Record]:
    if not path.exists():
        return {}
    try:
        posts = [
            json.loads(line) for line in decode(path.read_bytes(), str(path)).split("\n") if line.strip()
        ]
        if all(post["author"] == author and post["created_at"] for post in posts):
            return {post["id"]: post for post in posts}
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise CorpusError(f"{path} holds something other than the timeline of {author}. Give another --output.")
