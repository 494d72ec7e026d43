"""Whether a text closes the brackets and quotes that it opens."""

import regex

# Each opener, and what may close it. Czech and German close with the marks that English opens with.
_CLOSERS = {
    "(": ")", "[": "]", "{": "}", "（": "）", "【": "】", "《": "》", "「": "」", "『": "』",
    '"': '"”', "“": '”"', "„": '“”"', "”": "”", "«": "»", "»": "«", "‹": "›", "›": "‹",
    "‘": "’'", "‚": "‘’'", "'": "'’",
}  # fmt: skip
_SIGN = regex.compile(
    r"(?P<ignored>(?<!\S)[:;=]['-]?[()]+(?!\w)|(?<=^\d{1,3})\)|(?<=\w)['’‘](?=\w)"  # :) and 1) and king's
    r"|(?<!\w)['‘’](?i:t(?:is|was|were|will|would|ween|wixt|il+)|em|gainst|neath|cause|bout|round|mid|\d+s?)\b"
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
        if opened and found[0] in _CLOSERS[opened[-1]]:
            opened.pop()
        elif not found["unsure"]:
            if found[0] not in _CLOSERS:
                return False
            opened.append(found[0])
    return not opened
