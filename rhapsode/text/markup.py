"""HTML to text, for Mastodon's posts and for saved web pages."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rhapsode.errors import CorpusError

_BLOCKS = (
    "p div blockquote pre ul ol dl table h1 h2 h3 h4 h5 h6 hr section article aside figure header footer"
)
_PARAGRAPHS = frozenset(_BLOCKS.split())
_LINES = {"br": "\n", "li": "\n", "tr": "\n", "dt": "\n", "dd": "\n", "td": " ", "th": " "}
_UNSEEN = frozenset(("script", "style", "head", "template", "noscript", "nav", "rt", "rp", "svg", "-comment"))
# What publishers and Project Gutenberg call the parts of a book that are not its text.
_APPARATUS = re.compile(
    r"\b(?:noteref|(?:foot|end|rear)notes?|fnanchor|pagebreak|pagenum|pg-boilerplate|toc|copyright-page|colophon"
    r"|imprint|uncopyright)\b(?!-)"
)
# XHTML's <title/> or <a id="x"/>, which as HTML would swallow all that follows.
_SELF_CLOSED = re.compile(r"<(?!br\b|hr\b)([a-z][a-z\d]*+)([^<>]*+)(?<=/)>")
_WHITESPACE = re.compile(r"\s+")
_NESTS = re.compile(r"<(/?)(?:div|span|b|i|em|strong|font|ul|ol|dl|table|blockquote|section|article)\b", re.I)
_BLANK_LINES = re.compile(r"\n{3,}")
_DEPTH = 400


class _StandIns(NamedTuple):
    link: str
    mention: str


class TooDeep(CorpusError, ValueError):
    """Also a ValueError, so that in a server's reply it counts as a malformed one."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} nests HTML past the limit of {_DEPTH} deep. Save it as plain text.")


def post_text(html: str, reference: str | None = None, mention: str | None = None) -> str:
    """A post's or a profile's text, with its line breaks. May raise `TooDeep`.

    Each mention, link and quoted post stays as it is shown, or is replaced by `reference` if that is given.
    `mention` replaces the mentions with something else.
    """
    stand_ins = None if reference is None else _StandIns(reference, mention or reference)
    return _BLANK_LINES.sub("\n\n", _text(html, "A post", stand_ins, keeps_lines=True)).strip()


def page_text(html: str, name: str) -> str:
    """A web page's text, with line breaks only where a browser would show them. May raise `TooDeep`."""
    return _text(_SELF_CLOSED.sub(r"<\1\2></\1>", html), name, None, keeps_lines=False)


def parsed(html: str, name: str) -> LexborHTMLParser:
    """May raise `TooDeep`."""
    depth = 0
    for tag in _NESTS.finditer(html) if len(html) > 2000 else ():  # The parser takes quadratic time on these.
        depth = max(0, depth + (-1 if tag[1] else 1))
        if depth > _DEPTH:
            raise TooDeep(name)
    return LexborHTMLParser(html)


def _text(html: str, name: str, stand_ins: _StandIns | None, *, keeps_lines: bool) -> str:
    parts: list[str] = []
    try:
        if body := parsed(html, name).body:
            _gather(body, parts, stand_ins, keeps_lines)
    except RecursionError:
        raise TooDeep(name) from None
    return "".join(parts)


def _gather(parent: LexborNode, parts: list[str], stand_ins: _StandIns | None, keeps_lines: bool) -> None:
    for node in parent.iter(include_text=True):
        if node.tag == "-text":
            words = node.text_content or ""
            if parts[-1:] == ["\n"]:
                words = words.removeprefix("\n")
            parts.append(words if keeps_lines else _WHITESPACE.sub(" ", words))
        elif stand_ins and _is_reference(node):
            parts.append(stand_ins.mention if node.text().startswith("@") else stand_ins.link)
        elif node.tag not in _UNSEEN and not _is_apparatus(node):
            margin = ["\n\n"] if node.tag in _PARAGRAPHS else []
            parts += margin
            _gather(node, parts, stand_ins, keeps_lines or node.tag == "pre")
            parts += [_LINES[node.tag]] if node.tag in _LINES else margin


def _is_apparatus(node: LexborNode) -> bool:
    """A footnote or its mark, a page number, a table of contents or a copyright notice."""
    if node.tag == "sup" and node.css_first("a"):
        return True
    attributes = node.attributes
    roles = f"{attributes.get('epub:type')} {attributes.get('role')}"
    return bool(
        _APPARATUS.search(roles) or any(map(_APPARATUS.fullmatch, (attributes.get("class") or "").split()))
    )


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
