"""The questions of `rhapsode login bluesky`, and finding an account's server from its handle."""

from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from rhapsode.console import say
from rhapsode.errors import SetupError
from rhapsode_bot.credentials import Credentials
from rhapsode_bot.services.base import Ask, TryLater
from rhapsode_bot.services.http.session import ServiceSession, server_address

USUAL_SERVER = "https://bsky.social"
_DIRECTORY = "https://plc.directory"
_HOSTED_BY_BLUESKY = ".host.bsky.network"  # These accounts log in at the usual server.


def login(ask: Ask, credentials: Credentials, timeout: timedelta) -> dict[str, str]:
    handle = ask("The bot's handle, such as name.bsky.social").lstrip("@")
    server = credentials.get("bluesky_server")
    # A server that was saved for another account must not be sent this one's password.
    if not server or credentials.get("bluesky_handle").lstrip("@").lower() not in ("", handle.lower()):
        server = _find_server(handle.lower(), timeout)
    if server:
        say(f"The password will go to {server_address(server, 'bluesky_server')}, the account's server.")
    say("Make an app password under Settings > Privacy and security, rather than give the main one.")
    password = ask("App password", secret=True)
    return {"bluesky_handle": handle, "bluesky_password": password, "bluesky_server": server}


def _find_server(handle: str, timeout: timedelta) -> str:
    """Empty for the usual one. A handle leads to a DID, whose document names the server."""
    if handle.endswith(".bsky.social") or "@" in handle:  # An e-mail address works there too.
        return ""
    http = ServiceSession("bluesky", USUAL_SERVER, timeout)
    resolve = partial(
        http.get, f"{http.server}/xrpc/com.atproto.identity.resolveHandle", params={"handle": handle}
    )
    try:
        address = http.call(resolve, lambda found: _document_address(found["did"]))
        http = ServiceSession("bluesky", server_address(address, "The account's DID"), timeout)
        server = server_address(http.call(partial(http.get, address), _server_in), "The account's server")
    except TryLater as error:
        raise SetupError(
            f"The server of {handle} was not found: {error} Check the handle, or set bluesky_server yourself."
        ) from None
    return "" if urlsplit(server).netloc.endswith(_HOSTED_BY_BLUESKY) else server


def _document_address(did: str) -> str:
    if did.startswith("did:web:"):
        return f"https://{unquote(did.removeprefix('did:web:'))}/.well-known/did.json"
    return f"{_DIRECTORY}/{did}"


def _server_in(document: Any) -> str:
    (server,) = (
        entry["serviceEndpoint"] for entry in document["service"] if entry["id"].endswith("#atproto_pds")
    )
    return str(server)
