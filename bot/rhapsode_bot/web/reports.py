"""The two pages that only show things: Status and Models."""

from flask import Blueprint, render_template

from rhapsode.report.contents import compare
from rhapsode_bot.bots.health import check_health
from rhapsode_bot.web.context import current_context, current_queue

pages = Blueprint("reports", __name__)


@pages.get("/status")
def status() -> str:
    queue = current_queue()
    config = queue.config
    return render_template(
        "status.html",
        health=check_health(config, queue.ledger),
        history=queue.history(),
        bots=config.bots,
        now=queue.ledger.clock.now(),
    )


@pages.get("/models")
def models() -> str:
    loaded = current_context().load_models()
    return render_template("models.html", loaded=loaded, comparison=loaded.models and compare(loaded.models))
