"""HTML to text, for Mastodon's posts and for saved web pages."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rhapsode.errors import CorpusError

_PARAGRAPHS = frozenset(
    ("p", "div", "blockquote", "pre", "ul", "ol", "table", "h1", "h2", "h3", "h4", "h5", "h6")
)
_LINES = frozenset(("br", "li", "tr"))
_UNSEEN = frozenset(("script", "style", "head", "template", "noscript", "nav", "-comment"))
_WHITESPACE = re.compile(r"\s+")
_NESTS = re.compile(r"<(/?)(?:div|span|b|i|em|strong|font|ul|ol|dl|table|blockquote|section|article)\b", re.I)
_BLANK_LINES = re.compile(r"\n{3,}")
_DEPTH = 400


class TooDeep(CorpusError, ValueError):
    """Also a ValueError, so that in a server's reply it counts as a malformed one."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} nests HTML past the limit of {_DEPTH} deep. Save it as plain text.")


def post_text(html: str, reference: str | None = None) -> str:
    """A post's or a profile's text, with its line breaks. May raise `TooDeep`.

    Each mention, link and quoted post stays as it is shown, or is replaced by `reference` if that is given.
    """
    return _BLANK_LINES.sub("\n\n", _text(html, "A post", reference, keeps_lines=True)).strip()


def page_text(html: str, name: str) -> str:
    """A web page's text, with line breaks only where a browser would show them. May raise `TooDeep`."""
    return _text(html, name, None, keeps_lines=False)


def _text(html: str, name: str, reference: str | None, *, keeps_lines: bool) -> str:
    depth = 0
    for tag in _NESTS.finditer(html) if len(html) > 2000 else ():  # The parser takes quadratic time on these.
        depth = max(0, depth + (-1 if tag[1] else 1))
        if depth > _DEPTH:
            raise TooDeep(name)
    parts: list[str] = []
    try:
        if body := LexborHTMLParser(html).body:
            _gather(body, parts, reference, keeps_lines)
    except RecursionError:
        raise TooDeep(name) from None
    return "".join(parts)


def _gather(parent: LexborNode, parts: list[str], reference: str | None, keeps_lines: bool) -> None:
    for node in parent.iter(include_text=True):
        if node.tag == "-text":
            words = node.text_content or ""
            if parts[-1:] == ["\n"]:
                words = words.removeprefix("\n")
            parts.append(words if keeps_lines else _WHITESPACE.sub(" ", words))
        elif reference is not None and _is_reference(node):
            parts.append(reference)
        elif node.tag not in _UNSEEN:
            margin = ["\n\n"] if node.tag in _PARAGRAPHS else []
            parts += margin
            _gather(node, parts, reference, keeps_lines or node.tag == "pre")
            parts += ["\n"] if node.tag in _LINES else margin


def _is_reference(node: LexborNode) -> bool:
    """A mention, a link or a quoted post. A hashtag's class is "mention" too, but it stays."""
    classes = (node.attributes.get("class") or "").split()
    if "h-card" in classes or "quote-inline" in classes:
        return True
    if node.tag != "a":
        return False
    if "mention" in classes and "hashtag" not in classes:
        return True
    # Other servers let a link carry words of the sentence.
    return bool(re.match(r"@|\S+[./]\S+$", node.text()))
