"""Byte-pair encoding, learnt from the corpus by sentencepiece. Any text comes back exactly."""

import base64
import io
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rhapsode.arrays import Ids
from rhapsode.encodings.base import Encoding
from rhapsode.text.normalising import BOUNDARY

_SPACE = "▁"  # How sentencepiece writes a space. The character itself must therefore be kept from it.
_OWN = [BOUNDARY, "\n", _SPACE]  # The first tokens. Then come sentencepiece's, then any added characters.
_LEARN_FROM = 20_000  # Stretches of text. More would take longer and find the same pieces.
_STRETCH = re.compile(f"[^{''.join(_OWN)}]{{1,400}}")


@dataclass(frozen=True)
class Subwords(Encoding):
    merges: str  # sentencepiece's own model, in base64.

    @classmethod
    def learn(cls, text: str, size: int) -> Self:
        import sentencepiece

        stretches = _STRETCH.findall(text)
        stretches = stretches[:: max(1, len(stretches) // _LEARN_FROM)]
        written = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(stretches),
            model_writer=written,
            model_type="bpe",
            vocab_size=max(size, len(set("".join(stretches))) + size // 2 + 1) + 256,
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            split_digits=True,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        learnt = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
        # A lone byte can be read and scored but is never written, so a sample is always valid text.
        pieces = [
            "" if learnt.is_byte(n) or learnt.is_unknown(n) else learnt.id_to_piece(n).replace(_SPACE, " ")
            for n in range(learnt.get_piece_size())
        ]
        return cls([*_OWN, *pieces], base64.b64encode(written.getvalue()).decode()).extended(text)

    def encode(self, text: str) -> Ids:
        ids, own = array("i"), self._own
        for part in self._own_pattern.split(text):
            if part in own:
                ids.append(own[part] - len(_OWN))
            elif part:
                ids.extend(self._processor.encode(part))
        return np.asarray(ids, np.int32) + len(_OWN)

    def decode(self, ids: Sequence[int]) -> str:
        if all(map(self.pieces.__getitem__, ids)):
            return super().decode(ids)
        encoded = b"".join(self.pieces[token].encode() or self._byte(token) for token in ids)
        return encoded.decode(errors="replace")

    def _byte(self, token: int) -> bytes:
        return bytes.fromhex(self._processor.id_to_piece(int(token) - len(_OWN))[3:-1])  # "<0x41>"

    @cached_property
    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=base64.b64decode(self.merges))

    @cached_property
    def _own(self) -> dict[str, int]:
        """The characters that sentencepiece never sees."""
        added = self.pieces[len(_OWN) + self._processor.get_piece_size() :]
        return {piece: self.ids[piece] for piece in [*_OWN, *added]}

    @cached_property
    def _own_pattern(self) -> re.Pattern[str]:
        return re.compile(f"([{re.escape(''.join(self._own))}])")
