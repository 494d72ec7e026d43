"""A Mastodon outbox. It holds every post, and only the addressees say who was meant to read each."""

from collections.abc import Iterable, Iterator

from rhapsode.text.markup import post_text
from rhapsode_corpora import privacy
from rhapsode_corpora.cleaning.gaps import GAP, NAME_GAP
from rhapsode_corpora.documents import Document, Tally
from rhapsode_corpora.readers import dates
from rhapsode_corpora.readers.json_records import Record


def is_activity(record: Record) -> bool:
    return "@context" in record or "attributedTo" in record or ("type" in record and "object" in record)


def read_activities(activities: Iterable[Record], tally: Tally) -> Iterator[Document]:
    posts: list[tuple[str, Document]] = []
    deleted = set()
    for activity in activities:
        note = activity.get("object", activity)
        if activity.get("type") == "Delete":
            deleted.add(str(note.get("id") if isinstance(note, dict) else note))
        elif reason := _objection(activity, note):
            tally.left_out[reason] += 1
        else:
            posts.append((str(note.get("id", "")), _document(activity, note)))
    tally.left_out[privacy.DELETED] += len(deleted)
    return (document for address, document in posts if address not in deleted)


def _objection(activity: Record, note: object) -> str | None:
    if activity.get("type") == "Announce":
        return privacy.BOOSTED
    if not isinstance(note, dict) or (note is not activity and activity.get("type") != "Create"):
        return "activities that are not posts"
    if note.get("type") == "Tombstone" or note.get("deleted"):
        return privacy.DELETED
    addressed = [record for record in (note, activity) if "to" in record or "cc" in record]
    if not addressed or not all(map(privacy.is_addressed_to_public, addressed)):
        to_followers = any(str(address).endswith("/followers") for address in privacy.addresses(note))
        return privacy.FOLLOWERS_ONLY if to_followers else privacy.DIRECT
    if note.get("directMessage") or note.get("localOnly"):
        return privacy.NOT_PUBLIC
    if str(note.get("summary") or "").strip():
        return privacy.WARNED
    authors = {str(author) for author in (activity.get("actor"), note.get("attributedTo")) if author}
    return "other people's posts" if len(authors) > 1 else None


def _document(activity: Record, note: Record) -> Document:
    author = str(note.get("attributedTo") or activity.get("actor") or "").rpartition("/")[2]
    content = note.get("content")
    text = post_text(content, GAP, NAME_GAP) if isinstance(content, str) else ""
    return Document(
        text, "posts", author, date=dates.parse_day(note.get("published") or activity.get("published"))
    )
