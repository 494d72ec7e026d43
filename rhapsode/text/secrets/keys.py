"""Keys, tokens and passwords: known by their look, or by the words before them."""

import re

from rhapsode.text.secrets.rules import Group, Kind, Rule

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORDLIKE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,}|(?:19|20)\d\d")
_ALPHANUMERIC = re.compile(r"[A-Za-z0-9]+")
_HEX = re.compile(r"(?i)(?=.*\d)(?=.*[a-f])[0-9a-f]{16,}")


def _is_random(token: str) -> bool:
    """Whether it keeps changing between capitals, small letters and digits, and spells little."""
    runs = _ALPHANUMERIC.findall(token)
    pieces = _PIECE.findall(token)
    changes = len(pieces) - len(runs)
    spelt = sum(len(piece) for piece in pieces if _WORDLIKE.fullmatch(piece)) / len(token)
    numbers = sum(map(str.isdigit, pieces))
    if _HEX.fullmatch(token.replace("-", "")) and changes >= 2:
        return True
    if numbers >= 3 and changes >= 6 and max(map(len, runs)) >= 20:
        return True
    if changes >= 8 and sum(len(piece) == 1 for piece in pieces) >= 4 and len(token) >= 32:
        return True
    return changes >= max(4 if numbers else 7, len(runs)) and spelt < (0.6 if numbers else 0.45)


def _is_no_word(value: str) -> bool:
    return bool(re.search(r"\d|[a-z][A-Z]|[a-z]{16}|_(?:live|test)_", value))


_KEY_BLOCK = (
    r"-----BEGIN [A-Z0-9 ]{0,30}(?:PRIVATE KEY|PGP MESSAGE)[A-Z ]{0,9}-----"
    r"(?:\s++(?:[A-Z][\w-]++: .*+|[\w+/=]{16,}+|[\w+/=]++(?=\s++(?:=|-----END))))*+"
    r"(?:\s*+-----END[A-Z0-9 ]++-----)?"
)
# These say what they are, so a short piece of one is enough.
_ISSUED = (
    r"(?<![\w-])(?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|whsec_|shpat_"
    r"|AKIA|ASIA(?=[A-Z0-9]{16})|AIza|ya29\.|eyJ)[\w-]{6,}+(?:\.[\w-]{6,}+)*+"
)
_KEY_NAME = (
    r"(?:api|access|secret|private|licen[cs]e|product|auth|consumer|encryption|wi-?fi|wpa2?)[ _-]?key"
    r"|(?:api|access|auth|bearer|client)[ _-]?(?:token|secret)"
)
_HOLDS = r"[\"']?(?: ?[:=]| is)\s{0,3}"
_VALUE = r"[\"'“]?(?P<secret>[\w+/=.~-]{8,}(?<!\.))"

_PASSWORD = (
    r"(?:(?<!\d)pass(?:word|wd|phrase|code|wort)|pass (?:word|phrase|code)|(?<![a-z])(?:pwd?|heslo)"
    r"|contraseña|mot de passe|wachtwoord|(?:seed|recovery) phrase)s?(?![^\W_])"
)
_IN_SENTENCE = r"(?:[^.!?\n]|[.!?](?=\S))"
# A password may be several words, so it is taken to fill its sentence.
_REST = r"(?P<secret>\S++(?:(?<![.!?])[ \t]++\S++){0,23})"
_IS = r"(?:is|was|reads|je|zní|ist|lautet|es|est)(?: (?:now|still|just|simply|always|literally))?"
_COLON = r"[\"']? ?(?:[:=]++(?![()])|->)\s{0,3}"  # But no smiley.
_OF_WHAT = r"(?: (?:for|to|of|on|at|here|k|na|do|pro|für)(?: [\w'’.@-]++){0,4}?)?"
# What people say of a password, as against what it is.
_REMARK = (
    r"(?:not|no|never|too|so|very|really|also|in|on|at|to|for|that|what|like"
    r"|being|going|about|hard|long|short|weak|strong|bad|good|wrong|incorrect|invalid|required|expired|reset"
    r"|changed|stolen|leaked|stored|saved|something|it|this|as|more|and|but|missing|here|there)\b(?![-_@])"
)
_NOT_THE_PASSWORD = (
    r"(?:managers?|fields?|box|prompt|hints?|rules|polic\w+|protect\w+|change|recovery|strength|security|sharing"
    r"|again|please|anymore|today|now|right|though|either|works?|worked|expires|you|yet|first|twice|is|was)\b"
)
_MIXED = (
    r"(?!1Password)(?=[^\s\d]{0,40}+\d|\S{0,40}?\w[!$%&*_]\w)(?=\S{0,40}?[^\W\d])[^\s\"“”]{5,64}(?<![.,;:?)])"
)
_CODE_NAME = (
    r"pin(?: code| number| kód)?|cv[vc]2?|otp|passcode|password|heslo"
    r"|(?:door|gate|alarm|access|entry|lock|safe|security|verification|login|backup|recovery|2fa)"
    r" (?:code|combination)"
)

GROUPS = [
    Group([Rule(Kind.KEY, _KEY_BLOCK)], words=("-----begin ",), lines=200),
    Group(
        [Rule(Kind.KEY, _ISSUED, _is_no_word)],
        words=("akia", "asia", "aiza", "ya29.", "eyj"),
        hint=re.compile(r"[_-][\w-]{6}"),
    ),
    Group(
        [
            Rule(Kind.KEY, r"[A-Za-z0-9_+/-]{16,}+={0,2}", _is_random),
            # As Bluesky's app passwords and product keys are written.
            Rule(
                Kind.KEY,
                r"(?ai)(?<![\w-])[a-z0-9]{4,5}(?:-[a-z0-9]{4,5}){3,7}(?![\w-])",
                lambda key: bool(re.search(r"(?i)[a-z]\d+[a-z]|[a-z]\d.*[a-z]\d", key)),
            ),
        ],
        hint=re.compile(r"[a-z0-9_+/-][a-z0-9_+/-]{15}"),
    ),
    Group(
        [
            Rule(
                Kind.KEY,
                rf"(?i)(?:(?<![a-z])(?:token|secret|key){_HOLDS}|(?:{_KEY_NAME}|\bbearer) ){_VALUE}",
                lambda value: bool(re.search(r"\d", value) and re.search(r"[A-Za-z]|\d{8}", value)),
            ),
            Rule(Kind.KEY, rf"(?i)(?:{_KEY_NAME}){_HOLDS}(?!{_REMARK}){_VALUE}"),
            Rule(Kind.KEY, r"_(?:KEY|TOKEN|SECRET|PASS) ?= ?[\"']?(?P<secret>[^\s\"']{4,})"),
        ],
        words=("key", "token", "secret", "bearer ", "_pass"),
        lines=2,
    ),
    Group(
        [
            Rule(Kind.PASSWORD, rf"(?i){_PASSWORD}{_OF_WHAT}(?: {_IS})?{_COLON}{_REST}"),
            Rule(Kind.PASSWORD, rf"(?i){_PASSWORD}{_OF_WHAT}(?: {_IS}|['’]s| [-–—]),?\s(?!{_REMARK}){_REST}"),
            Rule(
                Kind.PASSWORD,
                rf"(?i)\b(?:chang|set|reset|updat)\w* (?:\S++ ){{0,3}}{_PASSWORD} to (?!{_REMARK}){_REST}",
            ),
            Rule(Kind.PASSWORD, rf"(?i){_PASSWORD},? [\"“'‘„`](?P<secret>[^\"“”'’`\n]{{3,64}})[\"“”'’`]"),
            Rule(Kind.PASSWORD, rf"(?i){_PASSWORD}{_IN_SENTENCE}{{0,60}}?(?<=[\s\"“])(?P<secret>{_MIXED})"),
            Rule(
                Kind.PASSWORD,
                rf"(?i)(?<!\S)(?P<secret>\S{{3,64}}) (?:is|was|as) (?:my|our|the) (?:\w+ )?{_PASSWORD}",
                lambda value: _is_no_word(value) or value[0] in "\"“'‘",
            ),
            Rule(
                Kind.PASSWORD,
                rf"(?im){_PASSWORD}(?<!s),? (?!{_REMARK}|{_NOT_THE_PASSWORD})"
                r"(?P<secret>[\w-]{4,})(?=[.,;!)]|$)",
            ),
            Rule(Kind.PASSWORD, rf"(?i)\b(?:pass|login){_HOLDS}(?:\S{{1,64}} ?/ ?)?(?P<secret>{_MIXED})"),
        ],
        words=(
            "login", "pw", "heslo", "contraseña", "de passe", "wachtwoord", "seed phrase", "recovery phrase",
        ),
        hint=re.compile(r"pass(?:[\"']| ?(?:[:=]|w[od]|phrase|code)| is)"),
        lines=2,
    ),
    Group(
        [
            Rule(
                Kind.PASSWORD,
                rf"(?i)\b(?:{_CODE_NAME}){_OF_WHAT}(?: {_IS})?[ :=#]{{1,3}}"
                r"(?P<secret>\d{3,}+(?:[ -]\d{3,4})?)",
            )
        ],
        hint=re.compile(r"[0-9][0-9][0-9]"),
    ),
]  # fmt: skip
