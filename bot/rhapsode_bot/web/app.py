"""Puts the pages together."""

from flask import Blueprint, Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from rhapsode.errors import RhapsodeError
from rhapsode_bot.web import access, filters, playground, queue, reports
from rhapsode_bot.web.context import WebContext, current_health

LARGEST_REQUEST = 256 * 1024  # Bytes: the queue's longest text, in any script, as a form encodes it.
_REFUSALS = {
    413: f"That request is over {LARGEST_REQUEST // 1024} KB. Send a shorter text.",
    500: "Something went wrong. The terminal that runs `rhapsode web` has the details.",
}


def create_app(context: WebContext, token: str) -> Flask:
    app = Flask(__name__)
    app.extensions["context"] = context
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals |= {"queue": context.queue, "current_health": current_health, "notice": None}
    app.jinja_env.filters |= filters.FILTERS
    access.protect(app, token)
    shared = Blueprint("report", "rhapsode.report", "static", "/report", "templates")
    for pages in (shared, playground.pages, queue.pages, reports.pages):
        app.register_blueprint(pages)
    app.register_error_handler(RhapsodeError, lambda error: _refusal(str(error), 400))
    app.register_error_handler(HTTPException, _http_refusal)
    return app


def _http_refusal(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    return _refusal(_REFUSALS.get(status) or str(error.description), status)


def _refusal(words: str, status: int) -> ResponseReturnValue:
    """A page for an address that has none, and otherwise the bare line."""
    words = filters.without_flags(words)
    if status == 404 and request.accept_mimetypes.best == "text/html":
        return render_template("refusal.html", words=words), status
    return Response(f"{words}\n".encode(errors="replace"), status, mimetype="text/plain")
