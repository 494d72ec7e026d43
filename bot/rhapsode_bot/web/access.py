"""Who may use the page: the holder of its token, on loopback, from the page itself.

There is no cookie, as browsers send one to every port of a host. The page's script keeps the token in
storage that belongs to this port alone, and sends it with each request.
"""

import re
import secrets

from flask import Flask, Response, abort, render_template, request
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
_NO_TOKEN = "Open the whole address that `rhapsode web` printed. Its token is new at each start."
_OLD_TOKEN = f"This tab is from an earlier start, and can do nothing. {_NO_TOKEN}"


def protect(app: Flask, token: str) -> None:
    @app.before_request
    def admit() -> ResponseReturnValue | None:
        if not _LOOPBACK.fullmatch(request.headers.get("Host", "")):
            abort(403, "This page answers only at 127.0.0.1 or localhost. From elsewhere, use an SSH tunnel.")
        if _is_cross_site():
            abort(403, "That request came from another site. Use the page itself.")
        if request.endpoint in ("static", "report.static"):  # The same in every install.
            return None
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if secrets.compare_digest((sent or request.args.get("token", "")).encode(), token.encode()):
            return None
        if sent or request.method != "GET":
            abort(403, _OLD_TOKEN if sent else _NO_TOKEN)
        # A link cannot carry a header. This page's script asks again with the token, if it has one.
        return render_template("locked.html", words=_NO_TOKEN), 403

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _is_cross_site() -> bool:
    """Another port of this host is another site too."""
    headers = request.headers
    if request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document":
        return False  # A link that was followed: it changes nothing, and the other site cannot read the page.
    if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    source = headers.get("Origin") or (request.method != "GET" and headers.get("Referer"))
    return bool(source) and not f"{source}/".lower().startswith(f"http://{headers['Host'].lower()}/")
