"""`rhapsode web`"""

import logging
import secrets
import socket
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from waitress.server import create_server

from rhapsode.console import say
from rhapsode.errors import SetupError, UsageError
from rhapsode_bot.bots.queue import PostQueue, open_queue
from rhapsode_bot.files.names import CONFIG


def web(
    *models: Annotated[Path, Parameter(name="MODEL")], port: int = 8765, config: Path | None = None
) -> None:
    """Try models and review posts in a browser. Prints the address to open.

    Parameters
    ----------
    models
        Models to try, besides those of the bots.
    port
        The port to listen on, at 127.0.0.1; 0 takes any that is free.
    config
        The bots' settings, or their folder. Left out: rhapsode.toml, if it is here.
    """
    has_bots = config is not None or CONFIG.exists()
    if not (has_bots or models):
        raise UsageError(f"There is no {CONFIG} here. Name a model to try, or run `rhapsode init` for a bot.")
    with _listen(port) as listener, open_queue(config or CONFIG) if has_bots else nullcontext() as queue:
        _serve(models, queue, listener)


def _serve(models: Sequence[Path], queue: PostQueue | None, listener: socket.socket) -> None:
    from rhapsode_bot.web.app import LARGEST_REQUEST, create_app
    from rhapsode_bot.web.context import WebContext

    context = WebContext(models, queue)
    context.warm_up()
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    # Up to this size the app refuses in its own words; beyond it, nothing is even read.
    server = create_server(
        create_app(context, token), sockets=[listener], max_request_body_size=64 * LARGEST_REQUEST
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A browser asks for several files at once.
    print(f"http://127.0.0.1:{port}/?token={token}", flush=True)
    say(f"Open that address, and keep it to yourself. From elsewhere: ssh -L {port}:127.0.0.1:{port} HOST")
    server.run()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}. Give one up to 65535, or 0 for any that is free.")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        raise SetupError(f"Port {port} is taken or not allowed. Give another, or --port 0 for any.") from None
