"""Who may use the page: the holder of its token, on loopback, from the page itself."""

import re
import secrets

from flask import Flask, Response, abort, redirect, request, session
from flask.typing import ResponseReturnValue

# Any port, since an SSH tunnel may end on another. Any other name may be a site that points its DNS here.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def protect(app: Flask, token: str) -> None:
    app.secret_key = secrets.token_bytes(32)
    # Browsers keep one jar for all the ports of a host, so two pages need two names.
    app.config["SESSION_COOKIE_NAME"] = f"rhapsode-{secrets.token_hex(4)}"
    app.config["SESSION_COOKIE_SAMESITE"] = "Lax"

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        if not _LOOPBACK.fullmatch(request.headers.get("Host", "")):
            abort(403, "This page answers only at 127.0.0.1 or localhost. From elsewhere, use an SSH tunnel.")
        if _is_cross_site():
            abort(403, "That request came from another site. Use the page itself.")
        offered = request.args.get("token", "")
        if request.method == "GET" and secrets.compare_digest(offered.encode(), token.encode()):
            session["admitted"] = True
            return redirect(request.path if request.url_rule else "/")  # Out of the address bar.
        if not session.get("admitted"):
            abort(403, "Open the whole address that `rhapsode web` printed. Its token is new at each start.")
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _is_cross_site() -> bool:
    """Another port of this host is another site too, though the cookie is sent from there."""
    headers = request.headers
    if request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document":
        return False  # A link that was followed: it changes nothing, and the other site cannot read the page.
    if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    source = headers.get("Origin") or (request.method != "GET" and headers.get("Referer"))
    return bool(source) and not f"{source}/".lower().startswith(f"http://{headers['Host'].lower()}/")
