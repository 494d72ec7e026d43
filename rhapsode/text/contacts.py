"""Links, mentions and contact details. They are cleaned from a corpus, and the guards refuse them."""

import re

import regex

# A link that says it is one, by a scheme, "www." or one of X's own hosts. Whether a bare name such as
# "end.it" is a link is for `secrets.addresses`, and for each service's own rule in the bot.
# Closing punctuation after a link belongs to the sentence. So does a bracket that the link did not open.
LINK = re.compile(
    r"(?:https?://|(?<![a-z])(?:[a-z]++(?<!http)(?<!https)://(?=\w)|www\.(?=\w)|magnet:\?"
    r"|(?:xmpp|mailto):(?=[^\s@]{1,64}@)|\b(?:pic\.(?:twitter|x)\.com|t\.co)/))"
    r"(?:[^\s<>()\"“”、。，]|\([^\s()]{0,200}\))*(?<![.,;:!?'’])",
    re.IGNORECASE,
)

_NAME = r"\w+(?:[.-]\w+)*"
# The union of the services' rules: "é@bob" and "RT@bob" ping on X, and "@bob@example.com" on Mastodon.
MENTION = regex.compile(rf"(?<=(?<![A-Za-z0-9_])(?:[Rr][Tt])?)[@＠]{_NAME}(?:@{_NAME})?")
EMAIL = re.compile(r"(?<![\w@＠.+-])\w[\w.+-]*+[@＠](?:[\w-]++\.)+[^\W\d_]{2,}+(?![\w-])")

# Only these shapes, since years, dates, prices and scores are runs of digits too.
_PHONE_SHAPES = (
    r"\+\d(?:[ ()./-]{0,2}\d){7,14}",  # +420 601 123 456
    r"(?!\d\d[./-]\d\d[./-]\d\d(?:\d\d)?\b(?![./-]\d))\(?0\d(?:(?:\) ?|[ ./-])?\d){7,10}",  # 020 7946 0958
    r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ ./-])\d{3}[ ./-]\d{4}",  # (555) 867-5309
    r"[2-9]\d\d([ -])\d{3}\1(?!000)\d{3}",  # 601 123 456
    r"(?:[2-9]\d\d-|\(\d{3}\) ?)(?!1|20|\d\d[05]0)\d{4}",  # 867-5309, but not 476-1453 or 800-2500
    r"\d{6,8}(?!000)\d{3}",  # 6011234567
)
PHONE = re.compile(rf"(?<![\w+$€£])(?<!\d[ .,-])(?:{'|'.join(_PHONE_SHAPES)})(?!\w|[.,]\d)")


def without_servers(text: str) -> str:
    """Turns "@bob@example.com" into "@bob", which is how Mastodon counts it and shows it."""

    def shortened(mention: regex.Match[str]) -> str:
        before = text[mention.start() - 1 : mention.start()]
        # Mastodon sees no mention after a letter or inside an address, and counts all of it there.
        is_plain_text = before.isalnum() or before in ("/", "=") or mention[0][0] != "@"
        return mention[0] if is_plain_text else "@" + mention[0].split("@")[1]

    return MENTION.sub(shortened, text)
