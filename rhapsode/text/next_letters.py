"""Which letter a small corpus has next, after the word or two before and the word so far. Hashes only.

A network that has read little proposes only the commonest phrases. This leads it along the others.
Model files store the keys, so a change to how they are made needs a new format version.
"""

import re
import zlib
from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LARGEST_CORPUS = 500_000  # Characters. A network that has read more needs no leading.
WORDS_BEFORE = (1, 2)
_WORD_AND_GAP = re.compile(r"[^ \n]*[ \n]")


def keys_of(documents: Sequence[str]) -> NDArray[np.uint32]:
    """Sorted, and none for a large corpus. A key is the hash of what comes before, plus a letter."""
    keys = array("I")
    for document in documents if sum(map(len, documents)) <= LARGEST_CORPUS else ():
        before = ["", "", ". "]
        for word in _WORD_AND_GAP.findall(f"{document.lower()}\n"):
            for size in WORDS_BEFORE:
                context = "".join(before[-size:])
                keys.extend(_key(context + word[:at], word[at]) for at in range(len(word)))
            before = [*before[-2:], word.replace("\n", " ")]
    return np.unique(np.array(keys, np.uint32))


def followers(
    keys: NDArray[np.uint32], texts: Sequence[str], letters: NDArray[np.uint32]
) -> NDArray[np.bool_]:
    """Whether each letter, a code point, follows each text's end: (WORDS_BEFORE, texts, letters)."""
    ends = [text.lower().replace("\n", " ").rsplit(" ", WORDS_BEFORE[-1] + 1) for text in texts]
    contexts = [[_key(" ".join(words[-size - 1 :]), "\0") for words in ends] for size in WORDS_BEFORE]
    wanted = np.array(contexts, np.uint32)[:, :, None] + letters
    found: NDArray[np.bool_] = keys.take(keys.searchsorted(wanted), mode="clip") == wanted
    return found


def _key(context: str, letter: str) -> int:
    return (zlib.crc32(context.encode()) + ord(letter)) & 0xFFFFFFFF
