"""How the bots are doing, as data with its messages written out. Asks no service."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from rhapsode.errors import RhapsodeError
from rhapsode_bot.bots import marks
from rhapsode_bot.clock import DAY, HOUR, format_time, moment
from rhapsode_bot.config import BotConfig, Config
from rhapsode_bot.guards import harm
from rhapsode_bot.ledger import Ledger, LedgerError, backlog, posts, routes, runs, slots
from rhapsode_bot.ledger.database import DAEMON
from rhapsode_bot.ledger.posts import Delivery, Entry
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.ledger.slots import NOTHING_APPROVED

_ALERT_AFTER = HOUR  # Before a failing service or a late `run --once` needs a person.
_ALERT_AFTER_WITH_DAEMON = 300.0  # Seconds before a late daemon does.
_REFUSALS = 3  # In a row. One may be the fault of its post.
_UNSETTLED = {
    "held": "may or may not be on {}. Look there",
    "refused": "was refused for {}. See to the cause",
}


@dataclass(frozen=True)
class ServiceHealth:
    service: str
    account: str  # Its name; empty before the first connection.
    state: str  # "ok", "untried", "limited", "failing", "refusing", "paused" or "deaf"
    words: str
    answered: datetime | None  # When it last accepted the keys or answered a post.


@dataclass(frozen=True)
class BotHealth:
    name: str
    rehearsing: bool
    next_slot: datetime  # In the bot's own time zone, as is the next.
    last_posted: datetime | None
    last_post: Entry | None  # The last one sent, or for a rehearsing bot the last one logged.
    candidates: int
    queued: int
    services: tuple[ServiceHealth, ...]
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Health:
    alive: bool
    daemon: str  # A sentence.
    pipe: str  # Another, or empty when the pipe has nothing left to send.
    bots: tuple[BotHealth, ...]
    problems: tuple[str, ...]  # Everything that needs a person, the bots' included: the cause, then the fix.
    notes: tuple[str, ...] = ()  # Worth knowing, though the bots work.


def check_health(config: Config, ledger: Ledger, *, open_models: bool = False) -> Health:
    """A daemon notes a broken model in the ledger. With none running, only `open_models` finds one."""
    candidates = backlog.candidates(ledger)
    outgoing = backlog.outgoing(ledger)
    queued = backlog.chosen(ledger)
    alive = ledger.is_locked(DAEMON)
    bots = tuple(
        _bot(ledger, bot, candidates, outgoing, alive, open_models and not alive)
        for bot in config.bots.values()
    )
    scheduled = ledger.fact("manner") == "once"  # Cron or CI starts it, so no daemon is expected.
    problems = [f"{bot.name}: {problem}" for bot in bots for problem in bot.problems]
    if bots and not alive and not scheduled:
        problems.insert(0, "The daemon is not running, so nothing is posted. Start `rhapsode run`.")
    if alive and not bots:
        problems.append(f"{config.path} is missing, so the daemon sends nothing. Put it back.")
    try:
        ledger.check_writable()
    except LedgerError as error:
        problems.insert(0, str(error))
    for owner in sorted(queued.keys() - set(map(posts.owner_of, config.bots))):
        problems += _orphans(posts.unfinished(ledger, owner))
    problems += _unsettled(posts.get_many(ledger, backlog.unsettled(ledger)))
    if alive:
        daemon = "The daemon is running."
    else:
        daemon = "No daemon is running." + (" The last run was `run --once`." if scheduled else "")
    notes = tuple(filter(None, [harm.unavailable()]))
    return Health(alive, daemon, _pipe(ledger), bots, tuple(problems), notes)


def _pipe(ledger: Ledger) -> str:
    if not runs.unfinished(ledger):
        return ""
    with runs.deciding(ledger):  # Or a pipe that is starting could mistake our lock test for a live run.
        stopped = runs.ended(ledger)
    if stopped:
        return f"The pipe stopped with posts unsent. {runs.RESUME} goes on with them."
    return "The pipe is running."


def _bot(
    ledger: Ledger,
    bot: BotConfig,
    candidates: Counter[str],
    queued: Counter[str],
    alive: bool,
    open_model: bool,
) -> BotHealth:
    owner, now, zone = posts.owner_of(bot.name), moment(ledger.clock.now()), bot.schedule.zone
    last = posts.last_sent(ledger, owner) if bot.post_to else posts.last_rehearsed(ledger, owner)
    times = [each.attempted for each in last.deliveries if each.state == "sent"] if last else []
    posted = max(filter(None, times), default=last.created) if last else None
    mark = bot.schedule.resume(marks.read(ledger, bot), now)
    services = [_service(ledger, Route(owner, name), bot.replies) for name in bot.post_to]
    problems = [f"{each.service} is {each.words}" for each, urgent in services if urgent]
    model_trouble = _model_trouble(bot) if open_model else slots.model_trouble(ledger, owner)
    problems += _reasons_for_silence(ledger, bot, queued[owner], model_trouble) + _lateness(
        ledger, bot, alive
    )
    return BotHealth(
        name=bot.name,
        rehearsing=not bot.post_to,
        next_slot=bot.schedule.next_time(mark, now).astimezone(zone),
        last_posted=moment(posted).astimezone(zone) if posted else None,
        last_post=last,
        candidates=candidates[owner],
        queued=queued[owner],
        services=tuple(each for each, _ in services),
        problems=tuple(problems),
    )


def _service(ledger: Ledger, route: Route, replies: bool) -> tuple[ServiceHealth, bool]:
    """The service's health, and whether it needs a person."""
    found, now = routes.state(ledger, route), ledger.clock.now()
    since = found.failing_since or now
    if found.paused:
        state, words = "paused", f"paused since {format_time(since)}: {found.trouble}"
    elif found.limited_until > now:
        state, words = "limited", f"waiting for its rate limit to end at {format_time(found.limited_until)}."
    elif found.trouble:
        state, words = (
            "failing",
            f"failing since {format_time(since)}, and being tried again: {found.trouble}",
        )
    elif why := slots.refusal(ledger, route, _REFUSALS):
        state, words = "refusing", f"refusing every post: {why} Check the account and the server's rules."
    elif found.account:
        state, words = "ok", "working."
    else:
        state, words = "untried", "not contacted yet."
    urgent = state in ("paused", "refusing") or now - since > (DAY if state == "limited" else _ALERT_AFTER)
    if replies and state in ("ok", "limited") and (error := routes.mentions_error(ledger, route)):
        state = "deaf" if state == "ok" else state
        words += f" Its mentions could not be read since {format_time(error.since)}: {error.trouble}"
        urgent = urgent or error.needs_owner or now - error.since > _ALERT_AFTER
    answered = moment(found.answered) if found.answered else None
    return ServiceHealth(route.service, found.name, state, words, answered), urgent


def _model_trouble(bot: BotConfig) -> str:
    from rhapsode_bot.bots.generate import model_at  # It brings NumPy and h5py.

    watched = model_at(bot.model)
    with suppress(RhapsodeError):
        watched.get()
    return watched.trouble


def _reasons_for_silence(ledger: Ledger, bot: BotConfig, queued: int, model_trouble: str) -> list[str]:
    """Reasons for which a bot with working services would still say nothing."""
    owner = posts.owner_of(bot.name)
    reasons = [model_trouble]
    if slot := slots.latest(ledger, owner):
        if slot.trouble == NOTHING_APPROVED and bot.reviews_posts and not queued:
            reasons.append("the last slot passed with no approved post. Run `rhapsode queue approve`.")
        elif slot.trouble not in ("", NOTHING_APPROVED, reasons[0]):
            reasons.append(f"the last slot had nothing to post: {slot.trouble}")
    return [reason for reason in reasons if reason]


def _lateness(ledger: Ledger, bot: BotConfig, alive: bool) -> list[str]:
    """A daemon can be alive and get nothing done, as when its disk is full."""
    owner = posts.owner_of(bot.name)
    mark, slot = marks.read(ledger, bot), slots.latest(ledger, owner)
    earlier = moment(ledger.clock.now() - (_ALERT_AFTER_WITH_DAEMON if alive else _ALERT_AFTER))
    if not (mark and slot and mark < earlier and bot.schedule.is_due(mark, earlier, once=not alive)):
        return []
    due = format_time(bot.schedule.next_time(mark, mark).timestamp(), bot.schedule.zone)
    return [f"the slot at {due} was missed. " + ("See the log." if alive else "Start `rhapsode run`.")]


def _orphans(entries: list[Entry]) -> list[str]:
    """Only its own bot sends a post, so a renamed bot's queue would wait for ever."""
    return [
        f"Post {entry.id} is queued for the bot {entry.bot}, which is no longer in the config."
        f" Give the bot that name again, or run `rhapsode queue reject {entry.id}`."
        for entry in entries
        if entry.bot and entry.chosen and entry.withdrawable
    ]


def _unsettled(entries: list[Entry]) -> list[str]:
    found = (what_to_do(entry, delivery) for entry in entries for delivery in entry.deliveries)
    return list(filter(None, found))


def what_to_do(entry: Entry, delivery: Delivery) -> str | None:
    """The cause and the fix, if this delivery needs a person."""
    why = f" ({delivery.detail})" if delivery.detail else ""
    if delivery.state == "retracting":
        return (
            f"Post {entry.id} is not deleted from {delivery.service} yet{why}."
            f" A daemon keeps trying, or run `rhapsode queue retract {entry.id}` again."
            f" To give up, run `rhapsode queue resolve {entry.id} skip`."
        )
    if delivery.state == "held" and entry.stage == "retracted":
        return (
            f"Post {entry.id} may still be on {delivery.service}{why}. Delete it there by hand,"
            f" then run `rhapsode queue resolve {entry.id} skip`."
        )
    if delivery.state in _UNSETTLED:
        return (
            f"Post {entry.id} is {delivery.state}{why}:"
            f" it {_UNSETTLED[delivery.state].format(delivery.service)},"
            f" then run `rhapsode queue resolve {entry.id} sent|resend|skip`."
        )
    return None
