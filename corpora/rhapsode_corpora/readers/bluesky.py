"""Bluesky's export: a repository of records in a CAR file. All of it is public, and all of it the owner's."""

from collections.abc import Iterator
from typing import Any

from rhapsode_corpora import privacy
from rhapsode_corpora.cleaning.gaps import GAP, NAME_GAP
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File, printable
from rhapsode_corpora.readers import dates
from rhapsode_corpora.readers.json_records import Record, listed, nested

_FACETS = {"app.bsky.richtext.facet#link": GAP, "app.bsky.richtext.facet#mention": NAME_GAP}


def read_repository(file: File, tally: Tally) -> Iterator[Document]:
    import libipld

    try:
        header, blocks = libipld.decode_car(file.read())
    except (ValueError, RecursionError) as error:
        fault = f"is a damaged or cut-off Bluesky export ({printable(str(error))[:80]})"
        raise Unreadable(str(file), fault, "Download it again.") from None
    current = _current(header, blocks)
    posts = []
    for address, block in blocks.items():
        record = nested(block)
        if record.get("$type") == "app.bsky.feed.repost":
            tally.left_out[privacy.BOOSTED] += 1
        elif record.get("$type") != "app.bsky.feed.post":
            continue
        elif current is not None and address not in current:
            tally.left_out[privacy.DELETED] += 1
        elif nested(record, "labels").get("values"):
            tally.left_out[privacy.WARNED] += 1
        else:
            posts.append(record)
    for post in sorted(posts, key=lambda post: str(post.get("createdAt"))):  # Blocks come in any order.
        yield Document(post_with_gaps(post), "posts", date=dates.parse_day(post.get("createdAt")))


def _current(header: Record, blocks: dict[bytes, Any]) -> set[bytes] | None:
    """The records that the repository's tree holds, since a file may still carry deleted ones beside them."""
    roots = [root for root in listed(header.get("roots")) if isinstance(root, bytes)]
    tree = nested(blocks.get(roots[0])).get("data") if roots else None
    if tree is None:
        return None
    reached: set[bytes] = set()
    waiting = [tree]
    while waiting:
        address = waiting.pop()
        if isinstance(address, bytes) and address not in reached:
            reached.add(address)
            node = nested(blocks.get(address))
            # A node has a left subtree, and entries that each have a value and a subtree.
            waiting += [
                node.get("l"),
                *(nested(entry).get(key) for entry in listed(node.get("e")) for key in "vt"),
            ]
    return reached


def post_with_gaps(post: Record) -> str:
    """A shortened link or a mention is known only by its facet, which counts in bytes of UTF-8."""
    spans = []
    for facet in listed(post.get("facets")):
        start = nested(facet, "index").get("byteStart")
        end = nested(facet, "index").get("byteEnd")
        for feature in listed(nested(facet).get("features")):
            gap = _FACETS.get(str(nested(feature).get("$type")))
            if gap and isinstance(start, int) and isinstance(end, int):
                spans.append((start, end, gap))
    data = str(post.get("text") or "").encode(errors="ignore")
    parts = []
    done = 0
    for start, end, gap in sorted(spans):
        parts += [data[done:start], gap.encode()]
        done = max(done, end)
    return b"".join([*parts, data[done:]]).decode(errors="ignore")
