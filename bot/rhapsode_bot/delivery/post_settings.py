"""The settings that shape and guard a post, for a bot or a run of the pipe."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

from rhapsode_bot import services
from rhapsode_bot.config import TIMEOUT, BotConfig
from rhapsode_bot.files.names import CREDENTIALS
from rhapsode_bot.guards import Guards
from rhapsode_bot.ledger.posts import Entry, Reply
from rhapsode_bot.lengths import Limit, framed, plain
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
    prefix: str = ""
    suffix: str = ""
    limit: int | None = None
    banned_words: tuple[str, ...] = ()
    profanity: bool = False

    @classmethod
    def of(cls, bot: BotConfig | None, folder: Path) -> Self:
        if bot is None:
            return cls(folder / CREDENTIALS)
        return cls(**{each.name: getattr(bot, each.name) for each in fields(cls)})

    def guards(
        self, fingerprints: "Fingerprints | None" = None, is_repeat: Callable[[str], bool] | None = None
    ) -> Guards:
        return Guards(self.banned_words, fingerprints, is_repeat, profanity=self.profanity)

    def own_guards(self) -> Guards:
        """For a text that a person wrote."""
        return _WordListsOnly(self.banned_words)

    def text_limits(self, limits: list[Limit], reply: Reply | None = None) -> list[Limit]:
        """These limits and the bot's own, less the prefix, suffix and content warning.

        With none given, those of every service.
        """
        prefix, suffix = self._frame(reply)
        limits = self._with_own(limits or services.usual_limits())
        return [limit.reserving(suffix, self.content_warning, prefix=prefix) for limit in limits]

    def excess(self, content: Post, limit: Limit) -> str | None:
        """Why this cannot be sent to a service with that limit, in words that follow "it"."""
        limits = (each.reserving("", content.content_warning) for each in self._with_own([limit]))
        return next(filter(None, (too_long(each, content.text) for each in limits)), None)

    def framed(self, text: str) -> str:
        """A post's text as it is sent."""
        return framed(text, self.prefix, self.suffix)

    def content(self, entry: Entry) -> Post:
        """Exactly what is sent for a post."""
        if entry.frozen:
            return entry.frozen
        text = framed(entry.text, *self._frame(entry.reply))
        if entry.reply is None:
            return Post(text, self.visibility, self.content_warning)
        narrower = max(self.visibility, entry.reply.visibility, key=get_args(Visibility).index)
        return Post(text, narrower, self.content_warning, entry.reply.target)

    def _with_own(self, limits: list[Limit]) -> list[Limit]:
        return [*limits, plain(self.limit)] if self.limit else limits

    def _frame(self, reply: Reply | None) -> tuple[str, str]:
        """A reply pings its author alone, so it goes without a prefix or suffix that names somebody."""
        if reply is None:
            return self.prefix, self.suffix
        prefix, suffix = ("" if mentions(each) else each for each in (self.prefix, self.suffix))
        return f"{reply.opening.strip()} {prefix}".lstrip(), suffix


def too_long(limit: Limit, text: str) -> str | None:
    """Like a guard's objection, in words that follow "it"."""
    if limit.fits(text):
        return None
    if (size := limit.measure(text)) > limit.size:
        what = "the bot's own limit" if limit.name == "limit" else limit.name
        return f"is too long for {what}: it counts as {size}, and the limit is {limit.size}"
    return f"holds something that {limit.name} does not accept"
