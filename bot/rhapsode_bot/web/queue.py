"""The queue: each button is one call to PostQueue."""

import math
from dataclasses import dataclass
from typing import get_args

from flask import Blueprint, flash, get_template_attribute, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode_bot.bots.health import check_health
from rhapsode_bot.bots.queue import Resolution, normalise_post
from rhapsode_bot.ledger import Ledger, backlog, posts
from rhapsode_bot.ledger.posts import Entry
from rhapsode_bot.lengths import Limit
from rhapsode_bot.web.context import current_context, current_queue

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


@pages.get("")
def cards() -> str:
    queue = current_queue()
    waiting = backlog.sections(queue.ledger)._asdict()
    sections = {name: _section(queue.ledger, name, ids) for name, ids in waiting.items()}
    return render_template(
        "queue.html",
        **sections,
        limits={entry.id: _limits(entry) for each in sections.values() for entry in each.entries},
        bots=queue.config.bots,
        health=check_health(queue.config, queue.ledger),
        now=queue.ledger.clock.now(),
    )


@pages.post("")
def add() -> ResponseReturnValue:
    """A text that comes with the name of the model that wrote it meets every guard."""
    queue, model = current_queue(), request.form.get("model")
    corpus = None if model is None else current_context().load_models().model(model).fingerprints
    return _queued(queue.add(request.form.get("text", ""), request.form.get("bot"), corpus=corpus))


@pages.post("/more")
def more() -> ResponseReturnValue:
    count = len(current_queue().more(request.form.get("bot")))
    return _done(f"{count} new candidate{'' if count == 1 else 's'}.")


@pages.post("/<int:post>/approve")
def approve(post: int) -> ResponseReturnValue:
    return _queued(current_queue().approve(post))


@pages.post("/<int:post>/edit")
def edit(post: int) -> ResponseReturnValue:
    entry = current_queue().edit(post, request.form.get("text", ""))
    return _done(f"Post {post} is saved." + " It still has to be approved." * (entry.stage == "candidate"))


@pages.post("/<int:post>/reject")
def reject(post: int) -> ResponseReturnValue:
    current_queue().reject(post)
    return _done(f"Post {post} is rejected.", second_chance=post)


@pages.post("/<int:post>/resolve")
def resolve(post: int) -> ResponseReturnValue:
    verdict = next((each for each in get_args(Resolution) if each == request.form.get("verdict")), None)
    if verdict is None:
        raise UsageError(f"Choose one of: {', '.join(get_args(Resolution))}.")
    entry = current_queue().resolve(post, verdict, request.form.get("service"))
    by_pipe = ", by `rhapsode post --resume`" if verdict == "resend" and entry.bot is None else ""
    return _done(f"Post {post} {_SETTLED[verdict]}{by_pipe}.")


@pages.post("/<int:post>/measure")
def measure(post: int) -> str:
    """The lengths of an edit that is being typed."""
    meters = get_template_attribute("parts.html", "meters")
    return str(meters(normalise_post(request.form.get("text", "")), _limits(current_queue().get(post))))


def _section(ledger: Ledger, name: str, ids: list[int]) -> Section:
    last = max(1, math.ceil(len(ids) / PAGE))
    page = min(max(1, request.args.get(name, 1, int)), last)  # An action may have emptied the last one.
    return Section(name, len(ids), page, last, posts.get_many(ledger, ids[(page - 1) * PAGE : page * PAGE]))


def _limits(entry: Entry) -> list[Limit]:
    try:
        return current_queue().limits_of(entry) if entry.changeable else []
    except RhapsodeError:  # Its bot has left the config; the post can still be rejected.
        return []


def _queued(entry: Entry) -> ResponseReturnValue:
    rehearsal = (
        "" if entry.deliveries else f" {entry.bot} has no `post_to`, so its slot will only rehearse it."
    )
    return _done(f"Post {entry.id} is queued.{rehearsal}")


def _done(words: str, second_chance: int | None = None) -> ResponseReturnValue:
    flash(words, str(second_chance or ""))
    return redirect(url_for(".cards"), 303)
