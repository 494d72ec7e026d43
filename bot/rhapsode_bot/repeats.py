"""When two posts count as the same one. The ledger stores this key, so changing it needs a migration."""

from rhapsode.text.normalising import normalise
from rhapsode.text.segments import words


def repeat_key(text: str) -> str:
    """Two posts with the same key are the same post: case, spacing and punctuation make no difference."""
    text = normalise(text)
    return " ".join(words(text) or text.split())
