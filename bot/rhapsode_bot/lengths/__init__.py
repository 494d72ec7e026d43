"""How long a post is, counted as each service counts."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import regex

from rhapsode.text.contacts import without_servers
from rhapsode_bot.lengths.entities import x_links

_LINK_SIZE = 23
_BLUESKY_BYTES = 3000
_GRAPHEME = regex.compile(r"\X")

_X_HEAVY = regex.compile(r"[^\u0000-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]")
_X_FORBIDDEN = regex.compile("[\ufeff\ufffe\uffff]")
_PICTURE = r"(?:(?![©®](?!\ufe0f))\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)"
# X's library takes these joined emoji for one, and counts newer ones by their parts.
_X_EMOJI = regex.compile(
    r"[#*0-9]\ufe0f?\u20e3|\p{Regional_Indicator}{2}|🏴[\U000e0020-\U000e007f]+"
    r"|🏳\ufe0f?\u200d🌈|🏴\u200d☠\ufe0f?|👁\ufe0f?\u200d🗨\ufe0f?"
    rf"|[👨👩]\p{{Emoji_Modifier}}?(?:\u200d{_PICTURE}){{1,3}}|{_PICTURE}(?:\u200d[♀♂]\ufe0f?)?"
)


def _anything(_: str) -> bool:
    return True


@dataclass(frozen=True)
class Limit:
    """The room in one post. It may be pickled for another process, so it holds no lambda."""

    name: str
    size: int
    count: Callable[[str], int]
    accepts: Callable[[str], bool] = _anything  # Any rule of the service besides its count.
    suffix: str = ""
    content_warning: str = ""
    takes_warning: bool = True  # Where none is sent, it needs no room.
    prefix: str = ""

    def measure(self, text: str) -> int:
        """How much of `size` a text takes, together with what has been reserved."""
        return self.count(framed(text, self.prefix, self.suffix)) + self.count(self.content_warning)

    def fits(self, text: str) -> bool:
        return self.measure(text) <= self.size and self.accepts(framed(text, self.prefix, self.suffix))

    def reserving(self, suffix: str = "", content_warning: str = "", *, prefix: str = "") -> Self:
        """The same limit, for a text that will be sent with this suffix, warning and prefix."""
        warning = content_warning if self.takes_warning else ""
        return replace(self, prefix=prefix, suffix=suffix, content_warning=warning)


@dataclass(frozen=True)
class _MastodonCount:
    link_size: int | None
    code_points: bool

    def __call__(self, text: str) -> int:
        if self.code_points:
            return len(text)
        if self.link_size:
            for start, end in reversed(list(x_links(text))):
                if text[start:end].lower().startswith(("http://", "https://")):
                    text = text[:start] + "x" * self.link_size + text[end:]
        return _graphemes(without_servers(text))


def append_suffix(text: str, suffix: str) -> str:
    """The text as it is sent. A suffix that brings no space or line break of its own gets a space."""
    return text + suffix if not suffix or suffix[0].isspace() else f"{text} {suffix}"


def framed(text: str, prefix: str, suffix: str) -> str:
    """The text between its prefix and suffix. A prefix too gets a space, unless it brings its own."""
    return append_suffix(prefix + text if not prefix or prefix[-1].isspace() else f"{prefix} {text}", suffix)


def mastodon(size: int = 500, link_size: int | None = _LINK_SIZE, code_points: bool = False) -> Limit:
    """A server's own limit. Those that count code points, as GoToSocial does, count links in full."""
    return Limit("mastodon", size, _MastodonCount(link_size, code_points))


def plain(size: int) -> Limit:
    """So many code points."""
    return Limit("limit", size, len, takes_warning=False)


def _graphemes(text: str) -> int:
    return len(_GRAPHEME.findall(text))


def _x_weight(text: str) -> int:
    text = unicodedata.normalize("NFC", text)
    weight, position = 0, 0
    for start, end in x_links(text):
        weight += _x_plain_weight(text[position:start]) + _LINK_SIZE
        position = end
    return weight + _x_plain_weight(text[position:])


def _x_plain_weight(text: str) -> int:
    if text.isascii():
        return len(text)
    rest, emoji = _X_EMOJI.subn("", text)
    return 2 * emoji + len(rest) + len(_X_HEAVY.findall(rest))


def _x_accepts(text: str) -> bool:
    return not _X_FORBIDDEN.search(text)


def _bluesky_accepts(text: str) -> bool:
    return len(text.encode()) <= _BLUESKY_BYTES


X = Limit("x", 280, _x_weight, accepts=_x_accepts, takes_warning=False)
BLUESKY = Limit("bluesky", 300, _graphemes, accepts=_bluesky_accepts, takes_warning=False)
MASTODON = mastodon()
