"""The settings that shape and guard a post, for a bot or a run of the pipe."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

from rhapsode_bot import services
from rhapsode_bot.config import TIMEOUT, BotConfig
from rhapsode_bot.files.names import CREDENTIALS
from rhapsode_bot.guards import Guards
from rhapsode_bot.ledger.posts import Entry, Reply
from rhapsode_bot.lengths import Limit, append_suffix
from rhapsode_bot.lengths.entities import mentions
from rhapsode_bot.services.base import Post, Visibility

if TYPE_CHECKING:
    from rhapsode.text.fingerprints import Fingerprints


class _WordListsOnly(Guards):
    """A person may mention, link, quote the corpus and repeat a phrase. The word lists still hold."""

    def objection(self, text: str) -> str | None:
        return self.objection_to_words(text)


@dataclass(frozen=True)
class PostSettings:
    credentials: Path
    timeout: timedelta = TIMEOUT
    visibility: Visibility = "unlisted"
    content_warning: str = ""
    suffix: str = ""
    banned_words: tuple[str, ...] = ()

    @classmethod
    def of(cls, bot: BotConfig | None, folder: Path) -> Self:
        if bot is None:
            return cls(folder / CREDENTIALS)
        return cls(
            bot.credentials, bot.timeout, bot.visibility, bot.content_warning, bot.suffix, bot.banned_words
        )

    def guards(
        self, fingerprints: "Fingerprints | None" = None, is_repeat: Callable[[str], bool] | None = None
    ) -> Guards:
        return Guards(banned_words=self.banned_words, fingerprints=fingerprints, is_repeat=is_repeat)

    def own_guards(self) -> Guards:
        """For a text that a person wrote."""
        return _WordListsOnly(self.banned_words)

    def text_limits(self, limits: list[Limit], reply: Reply | None = None) -> list[Limit]:
        """The limits, less the suffix and content warning. With none given, those of every service."""
        limits = limits or services.usual_limits()
        extra = append_suffix(f" {reply.opening}", self._suffix(reply)) if reply else self.suffix
        return [limit.reserving(extra, self.content_warning) for limit in limits]

    def content(self, entry: Entry) -> Post:
        """Exactly what is sent for a post."""
        if entry.frozen:
            return entry.frozen
        text = append_suffix(entry.text, self._suffix(entry.reply))
        if entry.reply is None:
            return Post(text, self.visibility, self.content_warning)
        narrower = max(self.visibility, entry.reply.visibility, key=get_args(Visibility).index)
        opened = f"{entry.reply.opening.strip()} {text}".lstrip()
        return Post(opened, narrower, self.content_warning, entry.reply.target)

    def _suffix(self, reply: Reply | None) -> str:
        """A reply pings its author alone, so it goes without a suffix that names somebody."""
        return "" if reply and mentions(self.suffix) else self.suffix


def too_long(limit: Limit, text: str) -> str | None:
    """Like a guard's objection, in words that follow "it"."""
    if limit.fits(text):
        return None
    if (size := limit.measure(text)) > limit.size:
        return f"is too long for {limit.name}: it counts as {size}, and the limit is {limit.size}"
    return f"holds something that {limit.name} does not accept"
