"""How much a text repeats its own words: as one figure, and as a picture."""

import io
from collections.abc import Sequence

from rhapsode.text.segments import words

_PICTURE_PIXELS = 600  # a side, or more when there are more words than that


def ratio(text: str) -> float:
    """(words - distinct words) / words, and 0 for a text with none."""
    return ratio_of(words(text))


def ratio_of(found: Sequence[str]) -> float:
    return (len(found) - len(set(found))) / len(found) if found else 0.0


def pattern(text: str, limit: int = 400) -> list[int]:
    """The first `limit` words, each as the rank of its first appearance. The words cannot be read back."""
    ids: dict[str, int] = {}
    return [ids.setdefault(word, len(ids)) for word in words(text)[:limit]]


def grid_png(pattern: Sequence[int]) -> bytes:
    """A square picture whose cell (i, j) is dark when word i is word j."""
    import numpy as np
    from PIL import Image

    ids = np.asarray(pattern)
    same = ids[:, None] == ids[None, :] if len(ids) else np.zeros((1, 1), bool)  # (words, words)
    side = len(same) * max(1, _PICTURE_PIXELS // len(same))
    picture = io.BytesIO()
    Image.fromarray(~same).resize((side, side), Image.Resampling.NEAREST).save(picture, "PNG")
    return picture.getvalue()
