"""Takes links, mentions and secrets out of normalised text, and from a post its quotations too."""

import re

import regex

from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.gaps import GAP, NAME_GAP, closed, with_gaps

# Such as :blobcat:, which only its own server shows as a picture.
_CUSTOM_EMOJI = re.compile(r"(?<![\w:])(?::(?=\d*+[A-Za-z_])\w{2,}+:)++(?![\w:])", re.ASCII)
# Someone else's post, copied in by hand. It may hold quotation marks of its own, so it runs to the last one.
_QUOTATION = (
    rf"(?:(?<![^\W_])(?:MT|QT|MRT|(?i:rt|retweet(?:ing)?))|♻️?|♺)[ :.\"“]{{0,4}}{NAME_GAP}.*"
    rf"|(?:[“«„]|(?<!\S)\") ?\.?{NAME_GAP}(?=:| [^\n”\"]{{12}})(?:.*[”»\"“]|.*)"
    rf"|[“\"][^“”\"\n]{{1,1000}}[”\"][ ,.]*(?:[-–—~]+|via|says) ?{NAME_GAP}\.?"
)
_QUOTED_IN_POST = re.compile(_QUOTATION, re.DOTALL)
_QUOTED_IN_LINE = re.compile(_QUOTATION)
_TAGS = r"(?: #\w++)*+$"
# A post's place in its thread. Beside a word, "24/7" and "1/2 cup" are part of the sentence.
_COUNT = r"\d\d?/(?:\d\d?|[nx?])?"
_LONGEST_THREAD = 30
_THREAD_COUNTER = regex.compile(
    rf"(?:(?:🧵 ?)?[(\[]{_COUNT}[)\]]|🧵 ?{_COUNT}|(?:^|(?<=[^\w\s,:] )){_COUNT}"
    rf"|(?<= )\d\d?/[nx?]?|(?<=#\w+ ){_COUNT})(?: ?🧵)?(?={_TAGS})"
    rf"|\A(?:🧵 ?)?(?:[(\[]{_COUNT}[)\]]|\d\d?/[nx?]?|{_COUNT}(?=[.:]? [A-Z]))[.:]?\s",
    regex.MULTILINE,
)
_SLASHED_DIGIT = re.compile(r"/(?<=\d/)")
# What led up to a picture or a link that an export had already lost.
_DANGLING_MARK = re.compile(r"(?<=\w)[:,]\Z| (?:[-–—|]{1,2}|[-=]{1,2}>)\Z")


def clean_post(text: str) -> str:
    """Without quoted posts, links, mentions, secrets, custom emoji and thread counters."""
    text = with_gaps(text)
    if ":" in text and _CUSTOM_EMOJI.search(text):
        text = normalise(_CUSTOM_EMOJI.sub("", text))
    text = _closed(text, _QUOTED_IN_POST).strip()
    if _SLASHED_DIGIT.search(text):
        text = normalise(_THREAD_COUNTER.sub(_drop_if_counter, text)).strip()
    return _DANGLING_MARK.sub("", text) if text.endswith(tuple(":,-–—|>")) else text


def clean_text(text: str) -> str:
    """Any other kind of text, without links, mentions and secrets. Its lines may be posts all the same."""
    return _closed(with_gaps(text), _QUOTED_IN_LINE)


def _closed(text: str, quotation: re.Pattern[str]) -> str:
    return closed(quotation.sub(GAP, text) if NAME_GAP in text else text)


def _drop_if_counter(found: regex.Match[str]) -> str:
    """Removes numbers that could be a post's place in a thread. "24/7" and "9/11" stay."""
    numbers = [int(number) for number in re.findall(r"\d+", found[0])]
    is_counter = 0 < numbers[0] <= numbers[-1] <= _LONGEST_THREAD and numbers != [9, 11]
    return "" if is_counter else found[0]
