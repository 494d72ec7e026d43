"""The queue: each button is one call to PostQueue, for the version of the post that its card showed."""

import math
from dataclasses import dataclass
from typing import get_args

from flask import Blueprint, get_template_attribute, render_template, request
from flask.typing import ResponseReturnValue

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode_bot.bots.departures import Timetable
from rhapsode_bot.bots.queue import LONGEST_TEXT, PostChanged, Resolution
from rhapsode_bot.clock import format_time
from rhapsode_bot.ledger import Ledger, backlog, posts, routes
from rhapsode_bot.ledger.posts import Delivery, Entry
from rhapsode_bot.ledger.routes import Route
from rhapsode_bot.lengths import Limit
from rhapsode_bot.web import links
from rhapsode_bot.web.context import current_context, current_health, current_queue, seen_version
from rhapsode_bot.web.notices import Notice, after_retracting

PAGE = 20  # Cards of one section.
_SETTLED = {"sent": "is marked as sent", "resend": "will be sent again", "skip": "is given up"}

pages = Blueprint("queue", __name__, url_prefix="/queue")


@dataclass(frozen=True)
class Section:
    name: str
    total: int
    page: int  # From 1, as is the next.
    last_page: int
    entries: list[Entry]


@pages.url_defaults
def keep_place(_: str, values: dict[str, object]) -> None:
    """Every link and button carries each section's page, so that an action comes back to it."""
    for name in backlog.Sections._fields:
        values.setdefault(name, request.args.get(name, type=int))


@pages.errorhandler(PostChanged)
def show_change(error: PostChanged) -> ResponseReturnValue:
    entry = posts.get(current_queue().ledger, (request.view_args or {})["post"])
    return cards(Notice(str(error), is_alert=True, post=entry)), 409


@pages.get("")
def cards(notice: Notice | None = None) -> str:
    queue = current_queue()
    waiting = backlog.sections(queue.ledger)._asdict()
    return render_template(
        "queue.html",
        **{name: _section(queue.ledger, name, ids) for name, ids in waiting.items()},
        rejections=queue.rejections(),
        limits_of=_limits,
        account_of=_account,
        mention_link=_mention_link,
        timetable=_timetable(),
        bots=queue.config.bots,
        now=queue.ledger.clock.now(),
        notice=notice,
    )


@pages.post("")
def add() -> str:
    """A text that comes with the name of the model that wrote it meets every guard."""
    model = request.form.get("model")
    corpus = None if model is None else current_context().load_models().model(model).fingerprints
    bot = current_context().bot_named(request.form.get("bot"))
    return _queued(current_queue().add(request.form.get("text", ""), bot, corpus=corpus, undoable=True))


@pages.post("/more")
def more() -> str:
    context = current_context()
    context.weights.release()  # A pretrained model writes these in a process of its own.
    count = len(current_queue().more(context.bot_named(request.form.get("bot"))))
    return cards(Notice(f"{count} new candidate{'' if count == 1 else 's'}."))


@pages.post("/<int:post>/approve")
def approve(post: int) -> str:
    return _queued(current_queue().approve(post, seen=seen_version(), undoable=True))


@pages.post("/<int:post>/edit")
def edit(post: int) -> str:
    entry = current_queue().edit(post, request.form.get("text", ""), seen=seen_version(), undoable=True)
    if entry.stage == "candidate":
        return cards(Notice(f"Post {post} is saved. It still has to be approved."))
    return cards(Notice(f"Post {post} is saved. {_when(entry)}"))


@pages.post("/<int:post>/reject")
def reject(post: int) -> str:
    entry = current_queue().reject(post, seen=seen_version())
    return cards(Notice(f"Post {post} is rejected.", undo=entry if entry.bot and not entry.frozen else None))


@pages.post("/<int:post>/take-back")
def take_back(post: int) -> str:
    current_queue().take_back(post, seen=seen_version())
    return cards(Notice(f"Post {post} waits for review again."))


@pages.post("/<int:post>/resolve")
def resolve(post: int) -> str:
    verdict = next((each for each in get_args(Resolution) if each == request.form.get("verdict")), None)
    if verdict is None:
        raise UsageError(f"Choose one of: {', '.join(get_args(Resolution))}.")
    service = request.form.get("service")
    entry = current_queue().resolve(post, verdict, service, seen=seen_version(), undoable=True)
    when = _when(entry) if verdict == "resend" else ""
    return cards(Notice(f"Post {post} {_SETTLED[verdict]}. {when}"))


@pages.post("/<int:post>/retract")
def retract(post: int) -> str:
    return cards(after_retracting(current_queue().retract(post, seen=seen_version())))


@pages.post("/<int:post>/typing")
def typing(post: int) -> str:
    """The lengths of an edit. The post waits meanwhile."""
    queue = current_queue()
    limits = _limits(queue.get(post))
    queue.begin_edit(post)
    return _meters(limits)


@pages.post("/<int:post>/cancel")
def cancel(post: int) -> str:
    current_queue().end_edit(post)
    return cards()


@pages.post("/measure")
def measure() -> str:
    """The lengths of a new post."""
    return _meters(current_queue().limits(current_context().bot_named(request.form.get("bot"))))


def _meters(limits: list[Limit]) -> str:
    text = normalise(request.form.get("text", "")[:LONGEST_TEXT]).strip()
    return str(get_template_attribute("parts.html", "meters")(text, limits))


def _section(ledger: Ledger, name: str, ids: list[int]) -> Section:
    last = max(1, math.ceil(len(ids) / PAGE))
    page = min(max(1, request.args.get(name, 1, int)), last)  # An action may have emptied the last one.
    return Section(name, len(ids), page, last, posts.get_many(ledger, ids[(page - 1) * PAGE : page * PAGE]))


def _limits(entry: Entry) -> list[Limit]:
    try:
        return current_queue().limits_of(entry) if entry.changeable else []
    except RhapsodeError:  # Its bot has left the config, or that is broken. The post can still be rejected.
        return []


def _account(delivery: Delivery) -> tuple[str, str]:
    """The name and the address of the account that it was tried on."""
    name = routes.name_of(current_queue().ledger, delivery.account or "")
    return name, links.account_link(delivery.account, name) if delivery.account else ""


def _mention_link(entry: Entry) -> str:
    if entry.reply is None:
        return ""
    account = routes.state(current_queue().ledger, Route(entry.owner, entry.reply.service)).account
    return links.mention_link(entry.reply, account)


def _timetable() -> Timetable:
    queue = current_queue()
    return Timetable(queue.config, queue.ledger, current_health())


def _when(entry: Entry) -> str:
    departure = _timetable().departure(entry)
    time = departure.time
    words = f"It goes out at {format_time(time.timestamp(), time.tzinfo)}." if time else ""
    return f"{words} {departure.note}".strip()


def _queued(entry: Entry) -> str:
    whose = f" for {entry.bot}" if entry.bot else ""
    return cards(
        Notice(f"Post {entry.id} is queued{whose}. {_when(entry)}", undo=entry if entry.bot else None)
    )
