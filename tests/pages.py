"""Reading the web page's answers."""

from selectolax.lexbor import LexborHTMLParser

from rhapsode_bot.web.app import create_app

TOKEN = "the-token"
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)> \"'></textarea>{{ 7*7 }} &lt;"


def admitted(context):
    client = create_app(context, TOKEN).test_client()
    client.get(f"/?token={TOKEN}")
    return client


def nodes(html, selector):
    return LexborHTMLParser(html).css(selector)


def texts(html, selector):
    return [" ".join(node.text().split()) for node in nodes(html, selector)]
