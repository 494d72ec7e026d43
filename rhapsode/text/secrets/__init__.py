"""What must be neither learnt nor posted: keys, passwords, private numbers, addresses and links."""

import re
import unicodedata

from rhapsode.text.secrets import addresses, keys, numbers
from rhapsode.text.secrets.rules import Kind, Secret

__all__ = ["Kind", "Secret", "find"]

# Of two that start together, the earlier rule names the kind.
_GROUPS = [*addresses.ONLINE, *keys.GROUPS, *numbers.GROUPS, *addresses.POSTAL]
# Each becomes one plain character, so offsets hold. "İ" is the only letter that `lower` makes two of.
_ODD = re.compile("[\xa0\u2002-\u200a\u202f０-９Ａ-Ｚａ-ｚ：İ]")


def find(text: str) -> list[Secret]:
    """In order, and with no overlap: two that overlap are one, of the first one's kind."""
    if not text.isascii():
        text = _ODD.sub(lambda found: unicodedata.normalize("NFKD", found[0])[0], text)
    lowered = text.lower()
    found = [secret for group in _GROUPS for secret in group.find(text, lowered)]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged
