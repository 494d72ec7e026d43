"""The ways in which a text reaches a person. They are cleaned from posts, and the guards refuse them."""

import re

import regex

# The union of the services' rules: "é@bob" and "RT@bob" ping on X, and "@bob@example.com" on Mastodon.
MENTION = regex.compile(r"(?<=(?<![A-Za-z0-9_])(?:[Rr][Tt])?)[@＠]\w+(?:[.-]\w+)*(?:@\w+(?:[.-]\w+)*)?")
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
