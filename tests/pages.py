"""Reading the web page's answers."""

import threading
from contextlib import contextmanager

from selectolax.lexbor import LexborHTMLParser
from werkzeug.serving import make_server

from rhapsode_bot.web.app import create_app

TOKEN = "the-token"
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)> \"'></textarea>{{ 7*7 }} &lt;"


def admitted(context):
    client = create_app(context, TOKEN).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


@contextmanager
def serving(app, port=0):
    """A WSGI app on a thread of this process, so that it can share a stage's clock. Gives its address."""
    server = make_server("127.0.0.1", port, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


def nodes(html, selector):
    return LexborHTMLParser(html).css(selector)


def texts(html, selector):
    return [" ".join(node.text().split()) for node in nodes(html, selector)]
