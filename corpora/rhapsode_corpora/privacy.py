"""Recognises private content by a file's name, folder or text, or by a row's cells. It is never learnt."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath

from rhapsode_corpora.documents import Unreadable
from rhapsode_corpora.files.file import File

BOOSTED = "boosts and retweets"
DELETED = "deleted posts"
DIRECT = "direct posts"
FOLLOWERS_ONLY = "followers-only posts"
NOT_PUBLIC = "posts not marked public"
WARNED = "content-warned posts"

CIRCLE = "a Circle's posts or members"
_PRIVATE_NAMES = {
    "direct messages": re.compile(r"direct[-_ ]?messages?|^dms?(?:\.(?:js|json|jsonl|csv))?$"),
    "deleted posts": re.compile(r"deleted[-_ ]?(?:note[-_ ]?)?(?:tweet|post|toot|status)"),
    CIRCLE: re.compile(r"twitter[-_ ]?circle"),
    "other people's posts": re.compile(r"^(?:likes?|bookmarks)(?:-part\d+)?\.js(?:on)?$"),
    "a bot's ledger": re.compile(r"^rhapsode\.db"),
    "passwords or keys": re.compile(
        r"^credentials\.(?:py|json)|^id_(?:rsa|ecdsa|ed25519)|\.pem$|^passwords?\.\w+$"
    ),
    "mail": re.compile(r"\.(?:mbox|eml)$"),
}
_PRIVATE_OPENINGS = {
    "passwords or keys": re.compile(
        r"(?:.*\n){0,8}? *(?:-{4,5} ?BEGIN [A-Z\d ]*(?:KEY|CERTIFICATE|PGP MESSAGE)|PuTTY-User-Key-File"
        r"|AGE-SECRET-KEY-|(?:ssh|ecdsa)-\S+ AAAA|machine \S+\s+login \S+\s+password )"
    ),
    # An mbox's own first line, or a block of headers with one that only a mail program writes.
    "mail": re.compile(
        r"From \S+ +\w{3} \w{3} +\d\d? \d\d:\d\d|(?:\d+ *\n)?(?:(?:[\w-]+:|[ \t]).*\n)*?"
        r"(?i:Message-ID|MIME-Version|Return-Path|Delivered-To|X-Mozilla-Status|Received(?=: (?:from|by) )"
        r"|From(?=: .{0,200}\w@\w.{0,200}\n[\w-]+:)):"
    ),
    "contacts": re.compile(r"BEGIN:VCARD"),
}
# A setting such as "api_key = …", a short note such as "bank: wren / hunter2", or an address with a login.
_CREDENTIAL_LINE = re.compile(
    r"(?P<setting>(?i:[\w .\"'-]{0,40}(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|pin)\w{0,9}))"
    r"[\"']? ?[:=] ?\S{4,}"
    r"|(?:\S++\s++){0,4}(?=\S*[A-Za-z][\W_]?\d)(?![#@]|\S*/)\S{6,}(?<![.,?…\])\"”])"
    r"|\w+://[^\s:]+:[^\s@]+@\S+"
)
_LOGIN_COLUMNS = {"password", "loginpassword", "passwd", "clientsecret", "privatekey"}
_POSTS = re.compile(r"outbox\.json|tweets\.csv|tweets?(?:-part\d+)?\.js")
_MONTH_OF_TWEETS = re.compile(r"\d{4}_\d\d\.js")  # Until 2018, in data/js/tweets.
# The folders that come with an archive, of today's layout and of X's two older ones.
_ARCHIVE_FOLDERS = re.compile(r"assets|media_attachments|\w+_media|css|js|lib|img")
_ARCHIVE_PAGES = ("your archive.html", "index.html")
_SCRIPTS = ("window.YTD.", "window.__THAR_CONFIG", "Grailbird.data.")
_RAW_POSTS = re.compile(
    r'"(?:orderedItems|dmConversation|attributedTo|full_text|visibility|sender_name|senderName|from_id'
    r'|Contents)"\s*:\s*["\[{]'
)
_VISIBILITIES = {
    "direct": DIRECT,
    "specified": DIRECT,
    "private": FOLLOWERS_ONLY,
    "followers": FOLLOWERS_ONLY,
}
_PUBLIC = ("public", "unlisted", "home")
VISIBILITY_WORDS = (*_PUBLIC, *_VISIBILITIES)
_AUDIENCES = ("privacy", "audience", "scope", "type")  # Unlike `visibility`, these have other uses too.
_FLAGS = {
    DELETED: ("deletedat", "deleted", "isdeleted"),
    DIRECT: ("recipient", "recipients", "recipientid", "recipientscreenname", "directmessage", "isdirect",
             "dmconversationid", "messagecreate"),
    NOT_PUBLIC: ("private", "isprivate", "protected", "localonly"),
    BOOSTED: ("reblog", "reblogofid", "retweetedstatus", "retweetedstatusid", "isretweet", "renoteid"),
    WARNED: ("spoilertext", "contentwarning", "cw"),
}  # fmt: skip
_REASONS = {column: reason for reason, names in _FLAGS.items() for column in names}
_UNSET = ("", "0", "0.0", "false", "f", "no", "n", "none", "null", "nan", "na", "n/a", "\\n", "{}", "[]")


class Private(Unreadable):
    def __init__(self, name: str, what: str) -> None:
        super().__init__(name, f"holds {what}, never learnt", "Give another file, or a whole archive.")


def private_content(name: str) -> str | None:
    """What a file, a sheet or a table of this name holds, if that is never read."""
    return next((what for what, pattern in _PRIVATE_NAMES.items() if pattern.search(name.lower())), None)


def check_names(file: File, names: Iterable[str]) -> None:
    """`names` are the file's own, and those of the folders it was found in."""
    if what := next(filter(None, map(private_content, names)), None):
        raise Private(str(file), what)


def check_opening(file: File) -> None:
    """Key files, lists of passwords and mailboxes, whatever they are called."""
    opening = file.opening.replace("\r\n", "\n").replace("\r", "\n")
    for what, pattern in _PRIVATE_OPENINGS.items():
        if pattern.match(opening):
            raise Private(str(file), what)


def check_columns(name: str, keys: Iterable[str]) -> None:
    if not _LOGIN_COLUMNS.isdisjoint(keys):
        raise Private(name, "passwords or keys")


def check_plain_text(file: File, text: str) -> None:
    """Refuses raw archive data in a text file, since it may hold private posts, and a list of passwords."""
    lines = [line.strip() for line in text[:10_000].splitlines() if line.strip()]
    credentials = [found for line in lines if len(line) < 500 and (found := _CREDENTIAL_LINE.fullmatch(line))]
    sentences = sum(line.count(" ") > 4 or line.endswith((".", "?", ",")) for line in lines)
    is_plain = len(credentials) > 1 or any(found["setting"] for found in credentials)
    if is_plain and len(credentials) > sentences and 4 * len(credentials) >= len(lines):
        raise Private(str(file), "passwords or keys")
    if any(script in text for script in _SCRIPTS) or _RAW_POSTS.search(text):
        fault = "holds raw archive data, in which private posts cannot be told from public ones"
        raise Unreadable(str(file), fault, "Give the archive as it was downloaded.")


def holds_tweets(file: File) -> bool:
    return file.opening.startswith(("window.YTD.tweets.", "window.YTD.tweet.", "Grailbird.data.tweets_"))


def archive_parts(files: list[File]) -> Callable[[File], bool]:
    """A test for the files that came with an archive's posts, as against those the owner put there."""
    folders: defaultdict[PurePath, list[str]] = defaultdict(list)
    for file in files:
        folders[file.path.parent].append(file.name)
    by_month = {
        folder.parents[2]
        for folder, names in folders.items()
        if folder.match("data/js/tweets") and any(map(_MONTH_OF_TWEETS.fullmatch, names))
    }
    roots = set(by_month)
    x_data = {root / "data/js" for root in by_month}
    for folder, names in folders.items():
        if any(map(_POSTS.fullmatch, names)):
            roots.add(folder)
        if folder.name == "data" and (folder in roots or "manifest.js" in names):
            roots.add(folder.parent)
            # With fewer scripts, it is just a folder that the owner named "data".
            if sum(name.endswith(".js") for name in names) > 1:
                x_data.add(folder)

    def is_part(file: File) -> bool:
        if file.name == "tweets.csv" and file.path.parent in by_month:
            return True  # The same posts again, without the mark of a protected account.
        if _POSTS.fullmatch(file.name) or _MONTH_OF_TWEETS.fullmatch(file.name):
            return False
        is_page_or_script = file.name in (*_ARCHIVE_PAGES, "actor.json") or file.suffix == ".js"
        if file.path.parent in roots and is_page_or_script:
            return not holds_tweets(file)
        return any(
            folder in x_data or (folder.parent in roots and _ARCHIVE_FOLDERS.fullmatch(folder.name))
            for folder in file.path.parents
        )

    return is_part


def objection_to_row(row: Mapping[str, object]) -> str | None:
    """Why a table's row may not be learnt. Tables are often dumps of posts, with the private ones left in."""
    if "visibility" in row and (visibility := str(row["visibility"]).strip().lower()) not in _PUBLIC:
        return _VISIBILITIES.get(visibility, NOT_PUBLIC)
    is_addressed = "attributedto" in row or "cc" in row or isinstance(row.get("to"), list)
    if is_addressed and not is_addressed_to_public(row):
        return NOT_PUBLIC
    for column in _AUDIENCES:
        if column in row and (reason := _VISIBILITIES.get(str(row[column]).strip().lower())):
            return reason
    if ("visibility" in row or "cc" in row) and str(row.get("summary")).strip().lower() not in _UNSET:
        return WARNED
    for column in sorted(_REASONS.keys() & row.keys()):
        if str(row[column]).strip().lower() not in _UNSET:
            return _REASONS[column]
    return None


def is_addressed_to_public(post: Mapping[str, object]) -> bool:
    """Public in `to`, or unlisted in `cc`."""
    public = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
    return any(address in public for address in addresses(post))


def addresses(post: Mapping[str, object]) -> list[object]:
    fields = (post.get("to"), post.get("cc"))
    return [address for field in fields for address in (field if isinstance(field, list) else [field])]
