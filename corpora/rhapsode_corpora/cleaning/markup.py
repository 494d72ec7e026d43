"""The markup that text of any kind may carry: entities, tags, Markdown, footnote marks and delimiters."""

import html
import re
from html.entities import html5

from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.gaps import HOLE, NAME_GAP

# What tools for GPT-2 put round each document.
DELIMITER = re.compile(r"<\| ?(?:start|end|begin)_?of_?text ?\|>", re.IGNORECASE)
# Only with its semicolon, or "R&D&copy" would be misread. Scraped text is often escaped twice.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,32};)")
_TAG_PAIR = re.compile(r"<(small|center|plain|i|b|u|s|em|strong)>(.{0,3000}?)</\1>", re.DOTALL)
# Misskey's $[x2 words] and $[ruby word reading].
_FUNCTION = re.compile(
    r"\$\[(?:ruby ([^\s\[\]]+) [^\[\]]*|[a-z]\w*(?:\.\S+)?\s((?:[^\[\]]|\[[^\[\]\s]*\])*))\]"
)
_EMPHASIS = re.compile(
    r"(\*\*\*?|~~|\|\|)(?<![\w*~|]..)(?=[^\s*~|])([^\n]{1,500}?)(?<=[^\s*~|])\1(?![\w*~|])"
)
_LABELLED_LINK = re.compile(r"(?:(!)|(?<!\w)\?)?\[([^\[\]\n]{0,300})\]\(<?https?://[^\s()]+\)")
_FOOTNOTE = re.compile(r"\[(?:\^?\d{1,3}|note \d{1,3}|citation needed|edit)\]")
# As Discord writes it.
_CHAT_MARKUP = (
    (re.compile(r"^>>> [\s\S]*|^> .*\n?|```[\s\S]*?```", re.MULTILINE), ""),  # quotations and code
    (re.compile(r"<@[!&]?\d+>"), NAME_GAP),
    (re.compile(r"<(?:#\d+|t:-?\d+(?::\w)?|/[\w -]+:\d+)>"), HOLE),  # a channel, a time, a command
    (re.compile(r"<a?:\w+:\d+>|^(?:#{1,3}|-#) ", re.MULTILINE), ""),  # a server's emoji, a heading's mark
)
_NESTING = 8


def without_markup(text: str) -> str:
    """The words alone. The quick checks let most text skip the patterns."""
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "<|" in text:
        text = DELIMITER.sub("\n", text)
    for _ in range(_NESTING):
        if "</" not in text and "$[" not in text:
            break
        text = _FUNCTION.sub(r"\1\2", _TAG_PAIR.sub(r"\2", text))
    if "](" in text:
        text = _LABELLED_LINK.sub(lambda link: "" if link[1] else link[2], text)
    return _EMPHASIS.sub(r"\2", text) if "**" in text or "~~" in text or "||" in text else text


def _character(entity: re.Match[str]) -> str:
    is_known = entity[1][0] == "#" or entity[1] in html5
    return html.unescape(f"&{entity[1]}") if is_known else f"&{entity[1]}"


def without_footnote_marks(text: str) -> str:
    """Not for posts, where "x[1]" is likelier to be code."""
    if not _FOOTNOTE.search(text):
        return text
    return normalise(re.sub(rf" ?{_FOOTNOTE.pattern}", "", text))


def without_chat_markup(message: str) -> str:
    for pattern, replacement in _CHAT_MARKUP:
        message = pattern.sub(replacement, message)
    return message
