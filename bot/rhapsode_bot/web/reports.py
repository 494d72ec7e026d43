"""Status, with the history, and Models."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from rhapsode.report.contents import compare
from rhapsode_bot.bots.queue import PostChanged
from rhapsode_bot.web.context import current_context, current_queue, seen_version
from rhapsode_bot.web.notices import Notice, after_retracting

pages = Blueprint("reports", __name__)


@pages.errorhandler(PostChanged)
def show_change(error: PostChanged) -> ResponseReturnValue:
    return status(Notice(str(error), is_alert=True)), 409


@pages.get("/status")
def status(notice: Notice | None = None) -> str:
    queue = current_queue()
    return render_template(
        "status.html",
        history=queue.history(),
        bots=queue.config.bots,
        now=queue.ledger.clock.now(),
        notice=notice,
    )


@pages.post("/status/<int:post>/retract")
def retract(post: int) -> str:
    return status(after_retracting(current_queue().retract(post, seen=seen_version())))


@pages.get("/models")
def models() -> str:
    loaded = current_context().load_models()
    return render_template("models.html", loaded=loaded, comparisons=compare(loaded.models))


@pages.get("/health")
def health() -> str:
    """The frame of every page, for those that refresh nothing else."""
    return render_template("base.html")
