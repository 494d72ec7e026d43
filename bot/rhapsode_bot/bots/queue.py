"""What a person can do with the queue. The commands and the web page both call this, and add nothing."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rhapsode.errors import RhapsodeError, SetupError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode_bot import services
from rhapsode_bot.bots import marks
from rhapsode_bot.bots.health import Health, check_health
from rhapsode_bot.bots.recipe import Recipe, recipe_of
from rhapsode_bot.config import BotConfig, Config, config_file, load_config, watch_config
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.delivery import retract
from rhapsode_bot.delivery.post_settings import PostSettings, too_long
from rhapsode_bot.files.names import CONFIG, LEDGER
from rhapsode_bot.guards import REPEAT
from rhapsode_bot.ledger import Ledger, deliveries, posts, retractions, slots
from rhapsode_bot.ledger.posts import Delivery, Entry, Reply
from rhapsode_bot.lengths import Limit
from rhapsode_bot.services.base import Post

if TYPE_CHECKING:
    from rhapsode.text.fingerprints import Fingerprints

Resolution = Literal["sent", "resend", "skip"]

LONGEST_TEXT = 20_000  # Characters; more than any service takes.
MOST_CANDIDATES = 20  # In one request.
_HISTORY = 50  # Posts.
_REJECTIONS = 10  # Posts.
_EDITING = 600.0  # Seconds that a post waits after the last keystroke of an edit.
_LIMIT_TIMEOUT = timedelta(
    seconds=3
)  # A person is waiting, so a slow server's limit is taken to be the usual one.
_LIMIT_RETRY = 600.0  # Seconds before such a server is asked again.


class PostChanged(UsageError):
    """The post is no longer as the person saw it, so nothing was done."""


class PostQueue:
    """Threads may share one. Every refusal is a RhapsodeError with one line for the person.

    An action that is given `seen`, the `version` that the person looked at, is for that version only.
    With `undoable`, the post waits for its bot's `undo` time before it may be sent.
    """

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
        """Refused while the file is broken: the change may have been meant to stop a post."""
        config = self._config.get()
        if self._config.trouble:
            raise SetupError(self._config.trouble)
        return config.bot(name)

    def health(self) -> Health:
        health = check_health(self.config, self.ledger, open_models=True)
        if self._path.exists() and (trouble := self._config.trouble):
            problem = f"{trouble} Nothing is sent until that is mended."
            return replace(health, problems=(problem, *health.problems))
        return health

    def content(self, entry: Entry) -> Post:
        """Exactly what would be sent."""
        return self._settings(self.config.bots.get(entry.bot or "")).content(entry)

    def targets(self, entry: Entry) -> Sequence[str]:
        """The services that approving it would send it to."""
        return _targets(entry, self.config.bots.get(entry.bot or ""))

    def version(self, entry: Entry) -> str:
        """Differs for another folder or post, and once this one's words, audience or state have changed."""
        # A retry is no news, while an attempt that is held anew needs another look at the account.
        states = [
            (each.service, each.state, each.state == "held" and each.attempted) for each in entry.deliveries
        ]
        post = (str(self.ledger.path), entry.id, entry.owner, entry.created, entry.stage, entry.chosen)
        shown = (post, states, self.content(entry), tuple(self.targets(entry)))
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:20]

    def rejections(self) -> list[Entry]:
        """The latest, newest first."""
        return posts.last_withdrawn(self.ledger, "rejected", _REJECTIONS)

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

    def recipe(self, bot: str | None = None, count: int = 1) -> Recipe:
        """What this bot would write its next `count` posts with."""
        return recipe_of(self.ledger, self.bot(bot), self.limits(bot), count)

    def add(
        self,
        text: str,
        bot: str | None = None,
        *,
        corpus: "Fingerprints | None" = None,
        undoable: bool = False,
    ) -> Entry:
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
            self._leave_time(post, config, undoable)
            marks.retry_first_slot(self.ledger, config)
        return self.get(post)

    def approve(self, post: int, *, seen: str | None = None, undoable: bool = False) -> Entry:
        """Queue a candidate. A post that was rejected or only rehearsed can be brought back this way."""
        entry = self._as_seen(post, seen)
        checked = self.version(entry)
        config = self._bot_of(entry)
        if entry.reply and config and not config.replies:
            raise UsageError(
                f"Post {post} is a reply, and {config.name} has replies off. Switch them on first."
            )
        self._check(entry.text, config, self.limits_of(entry), generated=entry.generated)
        with self.ledger.transaction():
            entry = self._as_seen(post, checked)
            if entry.frozen or entry.stage not in ("rejected", "rehearsed"):
                _require_changeable(entry, "approved")
            _refuse(self._repeat(entry.text, entry.owner, other_than=post))
            if entry.stage != "queued" or not entry.chosen:
                posts.choose(self.ledger, post, _targets(entry, config))
                self._leave_time(post, config, undoable)
            if config and not entry.reply:
                marks.retry_first_slot(self.ledger, config)
        return self.get(post)

    def edit(self, post: int, text: str, *, seen: str | None = None, undoable: bool = False) -> Entry:
        """Replace the text, which makes it the owner's own. A candidate still has to be approved."""
        entry = self._as_seen(post, seen)
        text = normalise_post(text)
        _require_changeable(entry, "edited")
        if text == entry.text:
            self.end_edit(post)
            return self.get(post)
        config = self._bot_of(entry)
        self._check(text, config, self.limits_of(entry), generated=False)
        with self.ledger.transaction():
            _require_changeable(self._as_seen(post, seen), "edited")
            _refuse(self._repeat(text, entry.owner, other_than=post))
            posts.rewrite(self.ledger, post, text)
            self._leave_time(post, config, undoable)
        return self.get(post)

    def begin_edit(self, post: int) -> None:
        """Keep a queued post from going out while a person types. Call it again to keep it longer."""
        entry = self.get(post)
        runs_low = entry.not_before < self.ledger.clock.now() + 0.9 * _EDITING
        if entry.stage == "queued" and entry.changeable and runs_low:
            posts.delay(self.ledger, post, _EDITING)

    def end_edit(self, post: int) -> None:
        entry = self.get(post)
        if entry.not_before > self.ledger.clock.now():
            self._leave_time(post, self.config.bots.get(entry.bot or ""), undoable=True)

    def reject(self, post: int, *, seen: str | None = None) -> Entry:
        with self.ledger.transaction():
            entry = self._as_seen(post, seen)
            _require_withdrawable(entry, "rejected")
            posts.withdraw(self.ledger, post, "rejected", "rejected by the owner")
            posts.thaw(self.ledger, post)
            self._note_withdrawal(entry)
        return self.get(post)

    def take_back(self, post: int, *, seen: str | None = None) -> Entry:
        """Undo an approval or a rejection: the post waits for review again."""
        with self.ledger.transaction():
            entry = self._as_seen(post, seen)
            if entry.stage != "rejected":
                _require_withdrawable(entry, "taken back")
            posts.thaw(self.ledger, post)
            if entry.bot is None or self.get(post).frozen:
                why = "an attempt to send it was in doubt" if entry.bot else "it belongs to the pipe"
                raise UsageError(f"Post {post} cannot go back to review: {why}. It can only be rejected.")
            posts.reopen(self.ledger, post)
            self._note_withdrawal(entry)
        return self.get(post)

    def retract(self, post: int, *, seen: str | None = None) -> Entry:
        """Delete a post from every service that has it, and send it to no other.

        Each service is asked once. A delivery that is left `retracting` or `unknown` is finished by a
        daemon, or by calling this again.
        """
        with self.ledger.transaction():
            entry = self._as_seen(post, seen)
            if not entry.frozen:
                advice = f" `rhapsode queue reject {post}` drops it." if entry.changeable else ""
                raise UsageError(f"Post {post} cannot be retracted: it was never sent.{advice}")
            retractions.begin(self.ledger, post)
        bots = sorted(self.config.bots.values(), key=lambda bot: bot.name != entry.bot)
        retract.delete_now(self.ledger, self.get(post), map(self._settings, [*bots, None]))
        return self.get(post)

    def resolve(
        self,
        post: int,
        verdict: Resolution,
        service: str | None = None,
        *,
        seen: str | None = None,
        undoable: bool = False,
    ) -> Entry:
        """Settle a held or refused delivery: it is there, or should be sent again, or is given up."""
        with self.ledger.transaction():
            entry = self._as_seen(post, seen)
            delivery = _unsettled(entry, service, verdict)
            if verdict == "resend" and entry.stage == "retracted":
                raise UsageError(f"Post {post} is retracted, so it is not sent again. Choose skip.")
            if verdict == "sent":
                deliveries.sent(self.ledger, delivery.id, None, "by the owner's word")
            elif verdict == "resend":
                deliveries.send_again(self.ledger, post, delivery.id)
                self._leave_time(post, self.config.bots.get(entry.bot or ""), undoable)
            else:
                deliveries.give_up(self.ledger, delivery.id)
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

    def _as_seen(self, post: int, seen: str | None) -> Entry:
        if seen is None:
            return self.get(post)
        entry = posts.get(self.ledger, post)
        if entry is None:
            raise PostChanged(f"Nothing was done: this folder has no post {post}.")
        if self.version(entry) != seen:
            raise PostChanged(
                f"Nothing was done: post {post} has changed since you saw it. {_standing(entry)}"
            )
        return entry

    def _leave_time(self, post: int, config: BotConfig | None, undoable: bool) -> None:
        undo = config.undo if config else BotConfig.undo
        posts.delay(self.ledger, post, undo.total_seconds() if undoable else 0.0)

    def _note_withdrawal(self, entry: Entry) -> None:
        config = self.config.bots.get(entry.bot or "")
        if config and config.reviews_posts and config.post_to and entry.stage == "queued":
            slots.note_if_emptied(self.ledger, entry.owner)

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


def _standing(entry: Entry) -> str:
    if entry.stage == "candidate":
        return "Read it again."
    states = ", ".join(f"{each.state} on {each.service}" for each in entry.deliveries)
    return f"It is {states if entry.stage == 'queued' and entry.frozen else entry.stage} now."


def _require_changeable(entry: Entry, verb: str) -> None:
    _require_withdrawable(entry, verb)
    if entry.frozen:
        raise UsageError(
            f"Post {entry.id} cannot be {verb}: sending has begun, so its text is frozen. Reject it."
        )


def _require_withdrawable(entry: Entry, verb: str) -> None:
    if entry.withdrawable:
        return
    if entry.stage == "retracted":
        raise UsageError(f"Post {entry.id} cannot be {verb}: it is retracted.")
    if entry.frozen:
        raise UsageError(
            f"Post {entry.id} cannot be {verb}: sending has begun, so its text is frozen. Retract it."
        )
    raise UsageError(f"Post {entry.id} cannot be {verb}: it is not waiting. See `rhapsode queue list`.")


def _unsettled(entry: Entry, service: str | None, verdict: Resolution) -> Delivery:
    # A deletion can be given up too, as when the account is closed.
    open_states = ("held", "refused", "retracting") if verdict == "skip" else ("held", "refused")
    found = [
        each for each in entry.deliveries if each.state in open_states and service in (None, each.service)
    ]
    if not found:
        states = ", ".join(f"{each.state} on {each.service}" for each in entry.deliveries) or entry.stage
        raise UsageError(f"Post {entry.id} is {states}. Only what is held or refused can be resolved.")
    if len(found) > 1:
        names = " or ".join(each.service for each in found)
        raise UsageError(f"Post {entry.id} is unsettled on several services. Add --service {names}.")
    return found[0]
