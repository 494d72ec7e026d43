"""Whether a text is English."""

from rhapsode.text.segments import words

# They make up about a quarter of English, and next to nothing of any other language.
_COMMON = frozenset(
    "the and of that with you this it for not are but have they from his she what your thou "  # noqa: SIM905
    "i'm it's don't can't just like can get got know about there when how yeah gonna".split()
)
_LEAST_SHARE = 0.06


def is_english(text: str) -> bool:
    """Judged from stretches across the text, so that it takes no longer for a large one."""
    found = words(
        " ".join(text[start : start + 500] for start in range(0, len(text), max(500, len(text) // 200)))
    )
    return sum(word in _COMMON for word in found) > _LEAST_SHARE * len(found)
