"""Whether a text closes the brackets and quotes that it opens."""

import regex

from rhapsode.text.smileys import SMILEY

# Each opener, and what may close it. Czech and German close with the marks that English opens with.
_CLOSERS = {
    "(": ")", "[": "]", "{": "}", "（": "）", "【": "】", "《": "》", "「": "」", "『": "』",
    '"': '"”', "“": '”"', "„": '“”"', "”": "”", "«": "»", "»": "«", "‹": "›", "›": "‹",
    "‘": "’'", "‚": "‘’'", "'": "'’",
}  # fmt: skip
_QUOTES = "\"'“”‘’"
_SIGN = regex.compile(
    rf"(?P<ignored>{SMILEY.pattern}"
    r"|(?<=^\d{1,3})\)|(?<=\w)['’‘](?=\w)"  # 1) and king's
    r"|(?<!\w)['‘’](?i:t(?:|is|was|were|will|would|ween|wixt|il+)|em|gainst|neath|cause|bout|round|mid|\d+s?)\b"
    r"|(?<![\w\p{P}])['’](?=\p{Ll}))"
    r"|(?P<unsure>(?<=\w)['’]|(?<=\d)\")"  # These close a quote if one is open: shepherds', 12".
    r"|[][(){}（）【】《》「」『』\"“„”«»‹›‘‚'’]",
    regex.MULTILINE,
)


def is_balanced(text: str) -> bool:
    opened: list[str] = []
    for found in _SIGN.finditer(text):
        if found["ignored"]:
            continue
        sign, start = found[0], found.start()
        # A quote mark touches the words that it encloses, which tells an opening from a closing one.
        space_before, space_after = (
            not text[start - 1 : start].strip(),
            not text[start + 1 : start + 2].strip(),
        )
        one_sided = sign in _QUOTES and space_before != space_after
        if opened and sign in _CLOSERS[opened[-1]] and not (one_sided and space_before):
            opened.pop()
        elif not found["unsure"]:
            if sign not in _CLOSERS or (one_sided and space_after):
                return False
            opened.append(sign)
    return not opened
