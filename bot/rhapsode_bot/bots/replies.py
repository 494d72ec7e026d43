"""Which mentions get an answer, and writing it. The answer is then delivered like any other post."""

import logging
import math
import re
from collections.abc import Iterable, Sequence

from rhapsode.errors import RhapsodeError
from rhapsode_bot.bots.bot import Bot
from rhapsode_bot.bots.distress import shows_distress
from rhapsode_bot.bots.generate import generate_posts
from rhapsode_bot.bots.stop_requests import may_mean_stop, says_start, says_stop
from rhapsode_bot.clock import DAY, HOUR
from rhapsode_bot.delivery.connection import Connection, Session
from rhapsode_bot.guards import Guards
from rhapsode_bot.ledger import LedgerError, mentions, posts, routes
from rhapsode_bot.ledger.posts import Reply
from rhapsode_bot.services.base import Account, Mention, NeedsOwner, ServiceError

PER_THREAD, PER_HOUR = 3, 10
_POLL = 2  # Time-outs between two readings of the mentions.
_PROMPT = 300  # Characters of a mention that make the prompt.
_LONGEST = 1000  # Characters. The models would take too long over more.
_ECHO = 4  # Words in a row.

_WORD = re.compile(r"\w+")

log = logging.getLogger(__name__)


def echoes(answer: str, mention: str) -> bool:
    """Whether the answer repeats a few of the mention's words in a row, or all of a shorter one."""
    said, heard = f" {' '.join(_words(answer))} ", _words(mention)
    run = min(_ECHO, len(heard))
    runs = (" ".join(heard[at : at + run]) for at in range(len(heard) - run + 1))
    # In a script without spaces one "word" may be a sentence, so a long one is matched anywhere.
    return any(f" {each} " in said if run > 1 else len(each) > 7 and each in said for each in runs)


def hostilities(texts: Sequence[str], banned_words: Iterable[str] = ()) -> list[str | None]:
    """Why each mention must not be a prompt, in words that follow "it". Swearing alone is no reason."""
    guards = Guards(banned_words, profanity=True)
    listed = [guards.objection_to_words(text) for text in texts]
    read = iter(guards.harms([text for text, reason in zip(texts, listed, strict=True) if not reason]))
    return [reason or next(read) for reason in listed]


def _whole(mention: Mention) -> str:
    return f"{mention.content_warning}\n{mention.text}".strip()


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
        cursor = routes.state(self.ledger, self.connection.route).cursor
        try:
            inbox = session.service.mentions(cursor)
        except ServiceError as error:
            self.connection.note_read_error(error)
            self._next_uptime += self.connection.blocked_for()  # When a rate limit ends, the posts go first.
            needs_owner = isinstance(error, NeedsOwner)
            routes.mentions_failed(self.ledger, self.connection.route, str(error), needs_owner=needs_owner)
            log.warning("%s: the mentions could not be read: %s", self.connection.label, error)
            return
        account = session.account
        new = [each for each in inbox.mentions if not mentions.is_known(self.ledger, account.id, each)]
        # All are heard before any is answered, so that a stop covers what its author wrote just before it.
        for mention in [each for each in new if not self._hear(account, each)]:
            if not cursor:  # It came before replies were switched on.
                mentions.record(self.ledger, account.id, mention, "ignored")
            elif why := self._reason_to_ignore(account, mention) or self._answer(account, mention):
                mentions.record(self.ledger, account.id, mention, "ignored")
                log.info("%s: no answer to %s: %s", self.connection.label, mention.author, why)
        routes.mentions_read(self.ledger, self.connection.route, inbox.cursor)

    def _hear(self, account: Account, mention: Mention) -> bool:
        """Act on what the mention says about its author. Returns True if nothing is left to do with it."""
        stopped = mentions.said_stop(self.ledger, account.id, mention.author_id)
        if says_stop(mention.text):
            with self.ledger.transaction():
                mentions.record(self.ledger, account.id, mention, "stop")
                mentions.note_name(self.ledger, account.id, mention)
                self._withdraw_answers(mention, "its reader said stop")
            log.info("%s: %s said stop, and gets no more answers", self.connection.label, mention.author)
            return True
        if stopped and says_start(mention.text):
            with self.ledger.transaction():
                mentions.record(self.ledger, account.id, mention, "ignored")
                mentions.allow(self.ledger, account.id, mention.author_id)
            log.info("%s: %s said start, and may be answered again", self.connection.label, mention.author)
            return True
        if stopped:
            mentions.note_name(self.ledger, account.id, mention)
        now = self.ledger.clock.now()
        text = _whole(mention)
        worth_reading = not mention.is_bot and len(text) <= _LONGEST
        if mention.time.timestamp() > now - DAY and shows_distress(text, by_meaning=worth_reading):
            # What they write next is about the same thing, whatever its words.
            with self.ledger.transaction():
                mentions.keep_quiet(self.ledger, account.id, mention.author_id, now + DAY)
                self._withdraw_answers(mention, "its reader is best left in peace")
        return False

    def _withdraw_answers(self, mention: Mention, why: str) -> None:
        for entry in posts.unfinished(self.ledger):
            if entry.reply and entry.reply.author_id == mention.author_id:
                posts.withdraw(self.ledger, entry.id, "dropped", why)

    def _reason_to_ignore(self, account: Account, mention: Mention) -> str | None:
        now = self.ledger.clock.now()
        reasons = {
            mention.unanswerable: bool(mention.unanswerable),
            "it is a bot": mention.is_bot or mention.author == account.name,
            "the profile says #nobot": mention.nobot,
            "they said stop": mentions.said_stop(self.ledger, account.id, mention.author_id),
            "it may be a request to stop": may_mean_stop(mention.text),
            "they wrote of grief, illness or distress": (
                mentions.is_quiet(self.ledger, account.id, mention.author_id)
            ),
            f"the mention is over {_LONGEST} characters long": len(_whole(mention)) > _LONGEST,
            "the mention is over a day old": mention.time.timestamp() < now - DAY,
            "it may have been answered already": self.connection.unrecorded.may_answer(mention),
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
            if reason := hostilities([_whole(mention)], self.bot.config.banned_words)[0]:
                # Without the word, which may come from a private message.
                return f"the mention {reason.partition(' (')[0]}"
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
            if self.bot.config.reviews_replies:
                post = posts.add(self.ledger, self.bot.owner, text, "candidate", reply=reply)
            else:
                post = posts.enqueue(self.ledger, self.bot.owner, text, [service], reply)
        log.info("%s: post %d answers %s", self.connection.label, post, mention.author)
        return None
