"""What a person can do with the queue. The commands and the web page both call this, and add nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode_bot import services
from rhapsode_bot.bots import marks
from rhapsode_bot.bots.recipe import Recipe, recipe_of
from rhapsode_bot.config import BotConfig, Config, config_file, load_config, watch_config
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.delivery import retract
from rhapsode_bot.delivery.post_settings import PostSettings, too_long
from rhapsode_bot.files.names import CONFIG, LEDGER
from rhapsode_bot.guards import REPEAT, Guards
from rhapsode_bot.ledger import Ledger, deliveries, posts, retractions
from rhapsode_bot.ledger.posts import Delivery, Entry, Reply
from rhapsode_bot.lengths import Limit

if TYPE_CHECKING:
    from rhapsode.text.fingerprints import Fingerprints

Resolution = Literal["sent", "resend", "skip"]

LONGEST_TEXT = 20_000  # Characters; more than any service takes.
MOST_CANDIDATES = 20  # In one request.
_HISTORY = 50  # Posts.
_LIMIT_TIMEOUT = timedelta(
    seconds=3
)  # A person is waiting, so a slow server's limit is taken to be the usual one.
_LIMIT_RETRY = 600.0  # Seconds before such a server is asked again.


class PostQueue:
    """Threads may share one. Every refusal is a RhapsodeError with one line for the person."""

    def __init__(self, config: Path, ledger: Ledger) -> None:
        self.ledger, self._path = ledger, config
        self._config = watch_config(config)
        self._limits: dict[tuple[Path, str], Limit] = {}
        self._unanswered: dict[tuple[Path, str], float] = {}  # The uptime at which to ask again.

    @property
    def config(self) -> Config:
        """As the file is now. A folder that only the pipe uses has no bots."""
        return self._config.get() if self._path.exists() else Config(self._path, {})

    def bot(self, name: str | None = None) -> BotConfig:
        return self._config.get().bot(name)

    def waiting(self, bot: str | None = None) -> list[Entry]:
        """Candidates, and posts with a delivery that is held or still under way. Oldest first."""
        return posts.unfinished(self.ledger, self._owner(bot))

    def everything(self, bot: str | None = None) -> list[Entry]:
        return posts.everything(self.ledger, self._owner(bot))

    def history(self) -> list[Entry]:
        """What was attempted or rehearsed, newest first. Each sent delivery has its link."""
        return posts.history(self.ledger, _HISTORY)

    def get(self, post: int, bot: str | None = None) -> Entry:
        entry = posts.get(self.ledger, post)
        if entry and self._owner(bot) in (None, entry.owner):
            return entry
        raise UsageError(f"{bot or 'The ledger'} has no post {post}. See `rhapsode queue list --all`.")

    def limits(self, bot: str | None = None) -> list[Limit]:
        """What a bare text of this bot has to fit, with room kept for its prefix, suffix and warning."""
        config = self.bot(bot)
        return self._text_limits(config, config.post_to)

    def limits_of(self, entry: Entry) -> list[Limit]:
        """What this post has to fit. A reply keeps room for the name that opens it."""
        config = self._bot_of(entry)
        return self._text_limits(config, _targets(entry, config), entry.reply)

    def guards(self, bot: str | None = None) -> Guards:
        """What a text that a model wrote for this bot has to pass, the copy check aside."""
        return self.recipe(bot).guards

    def recipe(self, bot: str | None = None, count: int = 1) -> Recipe:
        """What this bot would write its next `count` posts with."""
        return recipe_of(self.ledger, self.bot(bot), self.limits(bot), count)

    def add(self, text: str, bot: str | None = None, *, corpus: "Fingerprints | None" = None) -> Entry:
        """Queue a post for the next free slot.

        For a text that a model wrote, pass that model's fingerprints as `corpus`: it then meets every guard.
        """
        config, text, generated = self.bot(bot), normalise_post(text), corpus is not None
        owner = posts.owner_of(config.name)
        self._check(text, config, self.limits(bot), generated=generated, corpus=corpus)
        if generated:
            _refuse(*self._settings(config).guards().harms([text]))
        with self.ledger.transaction():
            _refuse(self._repeat(text, owner, generated))
            post = posts.add(self.ledger, owner, text, "queued", generated=generated)
            posts.choose(self.ledger, post, config.post_to)
            marks.retry_first_slot(self.ledger, config)
        return self.get(post)

    def approve(self, post: int) -> Entry:
        """Queue a candidate. A post that was rejected or only rehearsed can be brought back this way."""
        entry = self.get(post)
        config = self._bot_of(entry)
        self._check(entry.text, config, self.limits_of(entry), generated=entry.generated)
        with self.ledger.transaction():
            entry = self.get(post)
            if entry.stage not in ("rejected", "rehearsed"):
                _require_changeable(entry, "approved")
            _refuse(self._repeat(entry.text, entry.owner, other_than=post))
            if entry.stage != "queued" or not entry.chosen:
                posts.choose(self.ledger, post, _targets(entry, config))
            if config and not entry.reply:
                marks.retry_first_slot(self.ledger, config)
        return self.get(post)

    def edit(self, post: int, text: str) -> Entry:
        """Replace the text, which makes it the owner's own. A candidate still has to be approved."""
        entry, text = self.get(post), normalise_post(text)
        _require_changeable(entry, "edited")
        if text == entry.text:
            return entry
        self._check(text, self._bot_of(entry), self.limits_of(entry), generated=False)
        with self.ledger.transaction():
            _require_changeable(self.get(post), "edited")
            _refuse(self._repeat(text, entry.owner, other_than=post))
            posts.rewrite(self.ledger, post, text)
        return self.get(post)

    def reject(self, post: int) -> Entry:
        with self.ledger.transaction():
            _require_changeable(self.get(post), "rejected")
            posts.withdraw(self.ledger, post, "rejected", "rejected by the owner")
        return self.get(post)

    def retract(self, post: int) -> Entry:
        """Delete a post from every service that has it, and send it to no other.

        Each service is asked once. A delivery that is left `retracting` or `unknown` is finished by a
        daemon, or by calling this again.
        """
        with self.ledger.transaction():
            entry = self.get(post)
            if not entry.frozen:
                advice = f" `rhapsode queue reject {post}` drops it." if entry.changeable else ""
                raise UsageError(f"Post {post} cannot be retracted: it was never sent.{advice}")
            retractions.begin(self.ledger, post)
        bots = sorted(self.config.bots.values(), key=lambda bot: bot.name != entry.bot)
        retract.delete_now(self.ledger, self.get(post), map(self._settings, [*bots, None]))
        return self.get(post)

    def resolve(self, post: int, verdict: Resolution, service: str | None = None) -> Entry:
        """Settle a held or refused delivery: it is there, or should be sent again, or is given up."""
        with self.ledger.transaction():
            entry = self.get(post)
            delivery = _unsettled(entry, service)
            if verdict == "resend" and entry.stage == "retracted":
                raise UsageError(f"Post {post} is retracted, so it is not sent again. Choose skip.")
            if verdict == "sent":
                deliveries.sent(self.ledger, delivery.id, None, "by the owner's word")
            elif verdict == "resend":
                deliveries.send_again(self.ledger, post, delivery.id)
            else:
                deliveries.close(self.ledger, delivery.id, "skipped", "given up by the owner")
        return self.get(post)

    def more(self, bot: str | None = None, count: int = 3) -> list[Entry]:
        """Have the bot's model write new candidates, now."""
        # It brings NumPy and h5py, which no other action needs.
        from rhapsode_bot.bots.generate import add_candidates

        if not 1 <= count <= MOST_CANDIDATES:
            raise UsageError(f"Ask for 1 to {MOST_CANDIDATES} candidates at a time.")
        return posts.get_many(
            self.ledger, add_candidates(self.ledger, self.bot(bot), self.limits(bot), count)
        )

    def _owner(self, bot: str | None) -> str | None:
        return posts.owner_of(self.bot(bot).name) if bot else None

    def _bot_of(self, entry: Entry) -> BotConfig | None:
        return self.bot(entry.bot) if entry.bot else None

    def _settings(self, config: BotConfig | None) -> PostSettings:
        return PostSettings.of(config, self._path.parent)

    def _text_limits(
        self, config: BotConfig | None, names: Sequence[str], reply: Reply | None = None
    ) -> list[Limit]:
        settings = self._settings(config)
        return settings.text_limits([self._limit(settings, name) for name in names], reply)

    def _limit(self, settings: PostSettings, name: str) -> Limit:
        key = (settings.credentials, name)
        if key not in self._limits and self._unanswered.get(key, 0.0) <= self.ledger.clock.uptime():
            try:
                credentials = read_credentials(settings.credentials)
                self._limits[key] = services.connect(
                    name, credentials, min(settings.timeout, _LIMIT_TIMEOUT)
                ).limit()
            except RhapsodeError:
                self._unanswered[key] = self.ledger.clock.uptime() + _LIMIT_RETRY
        return self._limits.get(key) or services.LIMITS[name]

    def _check(
        self,
        text: str,
        config: BotConfig | None,
        room: list[Limit],
        *,
        generated: bool,
        corpus: "Fingerprints | None" = None,
    ) -> None:
        settings = self._settings(config)
        guards = settings.guards(corpus) if generated else settings.own_guards()
        for limit in room:
            _refuse(too_long(limit, text))
        _refuse(guards.objection(text))

    def _repeat(
        self, text: str, owner: str, generated: bool = False, other_than: int | None = None
    ) -> str | None:
        if duplicate := posts.find_duplicate(self.ledger, owner, text, other_than):
            return f"repeats post {duplicate}"
        return REPEAT if generated and posts.is_repeat(self.ledger, text) else None


@contextmanager
def open_queue(config: Path = CONFIG) -> Iterator[PostQueue]:
    """`config` is what `--config` names. The file may be missing where the pipe has left a ledger."""
    path = config_file(config)
    if path.exists() or not (path.parent / LEDGER).exists():
        load_config(path)
    with Ledger(path.parent) as ledger:
        yield PostQueue(path, ledger)


def normalise_post(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"The text has {len(text):,} characters, more than any service takes. Shorten it.")
    if not (normalised := normalise(text).strip()):
        raise UsageError("The text is empty. Give the words of the post.")
    return normalised


def _refuse(objection: str | None) -> None:
    if objection:
        raise UsageError(f"That cannot be posted: it {objection}. Change the text.")


def _targets(entry: Entry, config: BotConfig | None) -> Sequence[str]:
    if entry.reply:
        return [entry.reply.service]
    return config.post_to if config else [each.service for each in entry.deliveries]


def _require_changeable(entry: Entry, verb: str) -> None:
    if entry.stage == "retracted":
        raise UsageError(f"Post {entry.id} cannot be {verb}: it is retracted.")
    if entry.frozen:
        raise UsageError(
            f"Post {entry.id} cannot be {verb}: sending has begun, so its text is frozen. Retract it."
        )
    if not entry.changeable:
        raise UsageError(f"Post {entry.id} cannot be {verb}: it is not waiting. See `rhapsode queue list`.")


def _unsettled(entry: Entry, service: str | None) -> Delivery:
    found = [
        each
        for each in entry.deliveries
        if each.state in ("held", "refused") and service in (None, each.service)
    ]
    if not found:
        states = ", ".join(f"{each.state} on {each.service}" for each in entry.deliveries) or entry.stage
        raise UsageError(f"Post {entry.id} is {states}. Only what is held or refused can be resolved.")
    if len(found) > 1:
        names = " or ".join(each.service for each in found)
        raise UsageError(f"Post {entry.id} is unsettled on several services. Add --service {names}.")
    return found[0]
