"""What must be neither learnt nor posted: keys, passwords, private numbers, addresses and links."""

from rhapsode.text.secrets import addresses, keys, numbers
from rhapsode.text.secrets.rules import Kind, Secret

__all__ = ["Kind", "Secret", "find"]

# Of two that start together, the earlier rule names the kind.
_GROUPS = [*addresses.ONLINE, *keys.GROUPS, *numbers.GROUPS, *addresses.POSTAL]


def find(text: str) -> list[Secret]:
    """In order, and with no overlap: two that overlap are one, of the first one's kind."""
    lowered = text.replace("İ", "I").lower()  # "İ" alone would grow, and shift the offsets.
    found = [secret for group in _GROUPS for secret in group.find(text, lowered)]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged
