"""`rhapsode corpus timeline`: keeps a JSON Lines file of one account's public posts up to date."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rhapsode.console import say
from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Tally, counted
from rhapsode_corpora.files.decoding import decode

if TYPE_CHECKING:
    from rhapsode_bot.services.timeline import Record, Timeline

# On the oldest post of a run that was cut short: the cursor from which the next run fills the gap.
_GAP = "more"


def timeline(
    handle: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias=("--out", "-o"))] = None,
    server: str | None = None,
) -> None:
    """Fetch the public posts of your own Mastodon or Bluesky account, and next time only the new ones.

    It needs no login. Imitate only those who have agreed to it.

    Parameters
    ----------
    handle
        @you@example.social, you.bsky.social, or the address of the profile.
    output
        The file to keep them in, which can then be given as a corpus. By default HANDLE.jsonl.
    server
        The server to ask, when it is not the one in the handle.
    """
    from rhapsode_bot.services.timeline import (
        open_timeline,
    )  # With requests, which --help should not wait for.

    account = open_timeline(handle, server)
    path = output or Path(re.sub(r"[^\w.@-]", "_", account.author).lstrip(".") + ".jsonl")
    posts = _load(path, account.author)
    had, tally = len(posts), Tally()
    _save(path, posts)  # A place that cannot be written should fail now, not after an hour.
    try:
        for gap in [None, *(post for post in posts.values() if _GAP in post)]:
            _fetch(account, posts, gap, tally.left_out)
    finally:
        _save(path, posts)
    for line in (f"{counted(len(posts) - had, 'new post')}, {len(posts):,} in all.", *tally.lines()):
        say(line)
    print(path)


def _fetch(account: Timeline, posts: dict[str, Record], gap: Record | None, left_out: Counter[str]) -> None:
    """Walk back from a gap, or from the newest post, until a known post or the first."""
    cursor = gap[_GAP] if gap else ""
    visited = set()
    while cursor not in visited:
        visited.add(cursor)
        page = account.page(cursor)
        left_out.update(page.left_out)
        new = [post for post in page.posts if post["id"] not in posts]
        cursor = page.older if len(new) == len(page.posts) else ""
        if new:
            new[-1][_GAP] = cursor
            posts.update((post["id"], post) for post in new)
            if gap:
                del gap[_GAP]
            gap = new[-1]
        if not cursor:
            break
        if len(visited) % 10 == 0:
            say(f"{counted(len(posts), 'post')} so far.")
    if gap:
        del gap[_GAP]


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


def _save(path: Path, posts: dict[str, Record]) -> None:
    ordered = sorted(posts.values(), key=lambda post: str(post["created_at"]))
    scratch = path.with_name(f".{path.name}.part")
    scratch.write_text("".join(json.dumps(post, ensure_ascii=False) + "\n" for post in ordered), "utf-8")
    scratch.replace(path)
