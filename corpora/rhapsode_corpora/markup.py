"""HTML to text."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rhapsode.errors import CorpusError
from rhapsode_corpora.post_cleaning import GAP

_PARAGRAPHS = frozenset(
    ("p", "div", "blockquote", "pre", "ul", "ol", "table", "h1", "h2", "h3", "h4", "h5", "h6")
)
_LINES = frozenset(("br", "li", "tr"))
_UNSEEN = frozenset(("script", "style", "head", "template", "noscript", "nav", "-comment"))
_WHITESPACE = re.compile(r"\s+")
_NESTS = re.compile(r"<(/?)(?:div|span|b|i|em|strong|font|ul|ol|dl|table|blockquote|section|article)\b", re.I)
_DEPTH = 400


def post_text(html: str) -> str:
    """The author's own words, with a GAP for each mention and link."""
    return _text(html, "A post", is_post=True)


def page_text(html: str, name: str) -> str:
    return _text(html, name, is_post=False)


def _text(html: str, name: str, *, is_post: bool) -> str:
    too_deep = CorpusError(f"{name} nests HTML past the limit of {_DEPTH} deep. Save it as plain text.")
    depth = 0
    for tag in _NESTS.finditer(html) if len(html) > 2000 else ():  # The parser takes quadratic time on these.
        depth = max(0, depth + (-1 if tag[1] else 1))
        if depth > _DEPTH:
            raise too_deep
    parts: list[str] = []
    try:
        if body := LexborHTMLParser(html).body:
            _gather(body, parts, is_post, keeps_lines=is_post)
    except RecursionError:
        raise too_deep from None
    return "".join(parts)


def _gather(parent: LexborNode, parts: list[str], is_post: bool, keeps_lines: bool) -> None:
    for node in parent.iter(include_text=True):
        if node.tag == "-text":
            words = node.text_content or ""
            if parts[-1:] == ["\n"]:
                words = words.removeprefix("\n")
            parts.append(words if keeps_lines else _WHITESPACE.sub(" ", words))
        elif is_post and _is_reference(node):
            parts.append(GAP)
        elif node.tag not in _UNSEEN:
            margin = ["\n\n"] if node.tag in _PARAGRAPHS else []
            parts += margin
            _gather(node, parts, is_post, keeps_lines or node.tag == "pre")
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
