"""A pretrained base's own tokenizer. Any text can be read, but only the corpus's characters are written."""

import json
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rhapsode.arrays import Ids
from rhapsode.encodings.base import BOUNDARY_ID, Encoding
from rhapsode.text.normalising import BOUNDARY, normalise

_ALWAYS = string.ascii_letters + string.digits + " \n.,!?'-:;"
_BYTE_TOKEN = re.compile("<0x([0-9A-F]{2})>")
# A byte-level tokenizer writes a byte as itself if it is printable, and the others as U+0100 and on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {0x100 + n: byte for n, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))}


@dataclass(frozen=True)
class Pretrained(Encoding):
    """A token may hold part of a character. Its piece then has those bytes as Python's surrogate escapes."""

    tokenizer: str  # The base's tokenizer.json.
    end_of_text: int  # The base's number for it. It changes places with token 0, the boundary.
    alphabet: str

    @classmethod
    def of(cls, tokenizer: str, end_of_text: int, size: int) -> Self:
        return cls([""] * size, tokenizer, end_of_text, _ALWAYS).extended("")

    def extended(self, text: str) -> Self:
        alphabet = "".join(sorted({*self.alphabet, *text} - {BOUNDARY}))
        known = frozenset(alphabet)
        pieces = [""] * len(self.pieces)
        for token, spelt in _spellings(json.loads(self.tokenizer)).items():
            whole = spelt.decode(errors="ignore")
            if known.issuperset(whole) and normalise(whole) == whole:
                pieces[token] = spelt.decode(errors="surrogateescape")
        pieces[self.end_of_text] = pieces[BOUNDARY_ID]
        pieces[BOUNDARY_ID] = BOUNDARY
        return replace(self, pieces=pieces, alphabet=alphabet)

    def encode(self, text: str) -> Ids:
        parts = []
        for document in text.split(BOUNDARY):
            # A piece at a time, since the tokenizer takes a hundred bytes for each character.
            for stretch in re.findall(r"(?s).{1,50000}[^\n]{0,50000}\n*", document):
                encoded = self._compiled.encode(stretch, add_special_tokens=False, encode_special_tokens=True)
                parts.append(np.array(encoded.ids, np.int32))
            parts.append(np.array([self.end_of_text], np.int32))
        ids = np.concatenate(parts)[:-1]
        return np.select([ids == self.end_of_text, ids == BOUNDARY_ID], [BOUNDARY_ID, self.end_of_text], ids)

    def decode(self, ids: Sequence[int]) -> str:
        """A character that is not yet whole is left out."""
        return as_bytes(super().decode(ids)).decode(errors="ignore")

    def unreadable(self, text: str) -> list[str]:
        return []

    @cached_property
    def _compiled(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()


def as_bytes(piece: str) -> bytes:
    return piece.encode(errors="surrogateescape")


def _spellings(tokenizer: dict[str, Any]) -> dict[int, bytes]:
    """The bytes of each token that is text, in either of the two kinds of tokenizer that Llamas have."""
    added = {each["id"] for each in tokenizer.get("added_tokens", [])}
    is_byte_level = "ByteLevel" in json.dumps(tokenizer.get("decoder"))

    def spelt(name: str) -> bytes:
        if is_byte_level:
            return name.translate(_BYTE_OF).encode("latin-1")
        byte = _BYTE_TOKEN.fullmatch(name)
        return bytes.fromhex(byte[1]) if byte else name.replace("▁", " ").encode()

    return {token: spelt(name) for name, token in tokenizer["model"]["vocab"].items() if token not in added}
