"""Which mentions get an answer, and writing it. The answer is then delivered like any other post."""

import logging
import math
import re

from rhapsode.errors import RhapsodeError
from rhapsode_bot.bots.bot import Bot
from rhapsode_bot.bots.generate import generate_posts
from rhapsode_bot.clock import DAY, HOUR
from rhapsode_bot.delivery.connection import Connection, Session
from rhapsode_bot.ledger import LedgerError, mentions, posts, routes
from rhapsode_bot.ledger.posts import Reply
from rhapsode_bot.services.base import Account, Mention, NeedsOwner, ServiceError

PER_THREAD, PER_HOUR = 3, 10
_POLL = 2  # Time-outs between two readings of the mentions.
_PROMPT = 300  # Characters of a mention that make the prompt.
_ECHO = 4  # Words in a row.

_WORD = re.compile(r"\w+")
_STOP = re.compile(
    r"""
      (?: ^ | [.,;:!?\n] | \b(?: please | pls | plz | just | now | you | you\ to | ok | bot | said ) )
      \W{0,9} stop\b
    | \bstop\ (?: \w+ing | it | this | that | now | please )\b
    | \b(?: unsubscribe | opt.?out | nobot | leave\ me\ alone | go\ away | shut\ up | no\ more\ replies )\b
    | \b(?: do\ not | don.?t | never )\ (?: ever\ )?
      (?: reply | answer | respond | mention | message | tag | ping )\b
    | \b(?: p[řr]esta[ňn](?:te)? | nepi[šs](?:te)? | neodpov[íi]dej(?:te)? | nech(?:te)?\ m[ěe] )\b
    """,
    re.IGNORECASE | re.VERBOSE,
)

log = logging.getLogger(__name__)


def says_stop(text: str) -> bool:
    words = _words(text)
    return bool(_STOP.search(text)) or (len(words) <= 3 and "stop" in words)


def echoes(answer: str, mention: str) -> bool:
    """Whether the answer repeats a few of the mention's words in a row, or all of a shorter one."""
    said, heard = f" {' '.join(_words(answer))} ", _words(mention)
    run = min(_ECHO, len(heard))
    runs = (" ".join(heard[at : at + run]) for at in range(len(heard) - run + 1))
    # In a script without spaces one "word" may be a sentence, so a long one is matched anywhere.
    return any(f" {each} " in said if run > 1 else len(each) > 7 and each in said for each in runs)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


class Listener:
    """Reads one account's mentions. It shares the sender's connection, and so its thread."""

    def __init__(self, bot: Bot, connection: Connection) -> None:
        self.bot, self.connection, self.ledger = bot, connection, bot.ledger
        self._next_uptime = -math.inf

    def step(self) -> float:
        """Returns the seconds until the next reading."""
        if (wait := max(self.connection.blocked_for(), self._next_uptime - self.ledger.clock.uptime())) > 0:
            return wait
        if self.connection.session is None:
            self.connection.connect()
            return 0.0
        if not self.connection.session.service.can_reply:
            log.info(
                "%s: replies stay off here, as this service must approve them first", self.connection.label
            )
            self._next_uptime = math.inf
            return math.inf
        self._next_uptime = (
            self.ledger.clock.uptime() + _POLL * self.connection.settings.timeout.total_seconds()
        )
        self._read(self.connection.session)
        return 0.0

    def _read(self, session: Session) -> None:
        try:
            inbox = session.service.mentions(routes.state(self.ledger, self.connection.route).cursor)
        except ServiceError as error:
            self.connection.note_read_error(error)
            self._next_uptime += self.connection.blocked_for()  # When a rate limit ends, the posts go first.
            needs_owner = isinstance(error, NeedsOwner)
            routes.mentions_failed(self.ledger, self.connection.route, str(error), needs_owner=needs_owner)
            log.warning("%s: the mentions could not be read: %s", self.connection.label, error)
            return
        # A stop comes first, so that it covers what its author wrote just before it.
        for mention in sorted(inbox.mentions, key=lambda each: not says_stop(each.text)):
            if not mentions.is_known(self.ledger, session.account.id, mention):
                self._handle(session.account, mention)
        routes.mentions_read(self.ledger, self.connection.route, inbox.cursor)

    def _handle(self, account: Account, mention: Mention) -> None:
        if says_stop(mention.text):
            self._stop(account, mention)
        elif why := self._reason_to_ignore(account, mention) or self._answer(account, mention):
            mentions.record(self.ledger, account.id, mention, "ignored")
            log.info("%s: no answer to %s: %s", self.connection.label, mention.author, why)

    def _stop(self, account: Account, mention: Mention) -> None:
        with self.ledger.transaction():
            mentions.record(self.ledger, account.id, mention, "stop")
            for entry in posts.unfinished(self.ledger):
                if entry.reply and entry.reply.author_id == mention.author_id:
                    posts.withdraw(self.ledger, entry.id, "dropped", "its reader said stop")
        log.info("%s: %s said stop, and will never be answered again", self.connection.label, mention.author)

    def _reason_to_ignore(self, account: Account, mention: Mention) -> str | None:
        now = self.ledger.clock.now()
        reasons = {
            "it is a bot": mention.is_bot or mention.author == account.name,
            "the profile says #nobot": mention.nobot,
            "they said stop": mentions.said_stop(self.ledger, account.id, mention.author_id),
            "the mention is over a day old": mention.time.timestamp() < now - DAY,
            f"this thread has had {PER_THREAD} answers": (
                mentions.answers_in_thread(self.ledger, account.id, mention.thread) >= PER_THREAD
            ),
            f"this hour has had {PER_HOUR} answers": (
                mentions.answers_since(self.ledger, account.id, now - HOUR) >= PER_HOUR
            ),
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _answer(self, account: Account, mention: Mention) -> str | None:
        """Write the answer down, or return why there is none."""
        # Followers-only would show it to the bot's followers, who are not the author's.
        visibility = "direct" if mention.visibility == "private" else mention.visibility
        service = self.connection.route.service
        reply = Reply(service, mention.target, mention.opening, visibility, mention.author, mention.author_id)
        try:
            text, *_ = generate_posts(
                self.ledger,
                self.bot.config,
                self.connection.settings.text_limits([self.connection.limit], reply),
                prompt=mention.text[-_PROMPT:],
                unwanted=lambda text: echoes(text, mention.text),
            )
        except LedgerError:
            raise
        except RhapsodeError as error:
            return str(error)
        with self.ledger.transaction():
            if not mentions.record(self.ledger, account.id, mention, "answered"):
                return "another bot on this account has answered"
            if self.bot.config.review:
                post = posts.add(self.ledger, self.bot.owner, text, "candidate", reply=reply)
            else:
                post = posts.enqueue(self.ledger, self.bot.owner, text, [service], reply)
        log.info("%s: post %d answers %s", self.connection.label, post, mention.author)
        return None
