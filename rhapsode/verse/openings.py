"""Where a stanza starts: at a sentence that the model itself has begun.

What stands before a sentence differs by corpus: a verse number, a title, a quotation mark or nothing. So the
model writes it, and it is read but never printed.
"""

from typing import NamedTuple

import numpy as np

from rhapsode.network.network import prefilled
from rhapsode.sampling import sampler
from rhapsode.sampling.generate import LanguageModel
from rhapsode.sampling.rng import Rng
from rhapsode.verse.lexicon import MARKS, Lexicon

_ROWS = 16
_LONGEST_LEAD = 16  # Tokens.
_PROMPT_TOKENS = 32  # Every row of the search holds a copy of them.
_SENTENCE_END = "of it."
_STANZA_END = ".\n"


class Opening(NamedTuple):
    context: list[int]
    first: int  # The stanza's first token.


def draw_openings(model: LanguageModel, lexicon: Lexicon, prompt: str, count: int, rng: Rng) -> list[Opening]:
    """Up to `count`, each as likely as the model finds it."""
    context = _context(model, lexicon, prompt.rstrip())
    rows = [context] * _ROWS
    state = prefilled(model.network, [context[:-1]] * _ROWS)
    found: list[Opening] = []
    for _ in range(_LONGEST_LEAD):
        logits = state.step(np.array([row[-1:] for row in rows]))[:, 0]
        logits[:, model.unprintable] = -np.inf
        tokens = sampler.draw(logits - logits.max(1, keepdims=True), rng).tolist()
        ended = []
        for place, (row, token) in enumerate(zip(rows, tokens, strict=True)):
            if lexicon.has_letters(token):
                ended.append(place)
                if lexicon.may_open(row[-1], token):
                    found.append(Opening(row, token))
        rows = [[*row, tokens[place]] for place, row in enumerate(rows) if place not in ended]
        if len(found) >= count or not rows:
            break
        state.drop(ended)
    return found[:count]


def _context(model: LanguageModel, lexicon: Lexicon, prompt: str) -> list[int]:
    def encoded(text: str) -> list[int]:
        opening, *ids = model.encode_prompt(text).ids
        return [opening, *ids[-_PROMPT_TOKENS:]]

    if lexicon.breaks_lines:
        # At the start of a poem it would write a title. The last line end is added as a token, because a
        # base has one token for two line ends, which it never sees before a word.
        return [*encoded(prompt or _STANZA_END), lexicon.line_end]
    if prompt:
        return encoded(prompt if prompt[-1] in MARKS else f"{prompt}.")
    return encoded("" if model.corpus.kind == "posts" else _SENTENCE_END)
