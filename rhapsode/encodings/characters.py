"""One token a character."""

import math
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rhapsode.arrays import Ids
from rhapsode.encodings.base import Encoding
from rhapsode.text.normalising import BOUNDARY

_UNKNOWN_ID = 1
_CHUNK = 1 << 20  # Characters encoded at once, so that a large corpus is never held four bytes a character.


@dataclass(frozen=True)
class Characters(Encoding):
    @classmethod
    def learn(cls, text: str, size: int = 0) -> Self:
        return cls([BOUNDARY, "", "\n"]).extended(text)

    def encode(self, text: str) -> Ids:
        ids = np.empty(len(text), self._table.dtype)
        for start in range(0, len(text), _CHUNK):
            points = np.frombuffer(text[start : start + _CHUNK].encode("utf-32-le"), "<u4")
            self._table.take(points, mode="clip", out=ids[start : start + _CHUNK])
        return ids

    def spelling_bits(self, text: str) -> float:
        unknown = sum(count for character, count in Counter(text).items() if character not in self.ids)
        return unknown * math.log2(sys.maxunicode + 1)

    @cached_property
    def _table(self) -> Ids:
        """The id of each code point. The last entry stands for all higher ones."""
        table = np.full(ord(max(self.ids)) + 2, _UNKNOWN_ID, np.min_scalar_type(len(self.pieces)))
        table[list(map(ord, self.ids))] = list(self.ids.values())
        return table
