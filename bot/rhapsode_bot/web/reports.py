"""The two pages that only show things: Status and Models."""

from flask import Blueprint, render_template

from rhapsode.report.contents import compare
from rhapsode_bot.bots.health import examine
from rhapsode_bot.web.context import current_desk, current_studio

pages = Blueprint("reports", __name__)


@pages.get("/status")
def status() -> str:
    desk = current_desk()
    config = desk.config
    return render_template(
        "status.html",
        health=examine(config, desk.ledger),
        history=desk.history(),
        bots=config.bots,
        now=desk.ledger.clock.now(),
    )


@pages.get("/models")
def models() -> str:
    shelf = current_studio().shelf()
    return render_template("models.html", shelf=shelf, comparison=shelf.models and compare(shelf.models))
