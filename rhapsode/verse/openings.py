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
    context: tuple[int, ...]
    ids: tuple[int, ...] = ()  # The stanza's first tokens.


def draw_openings(
    model: LanguageModel, lexicon: Lexicon, prompt: str, tokens: int, rng: Rng
) -> list[Opening]:
    """Openings of so many tokens, each drawn as often as the model would write it."""
    context = _context(model, lexicon, prompt.rstrip())
    rows = [Opening(tuple(context))] * _ROWS
    state = prefilled(model.network, [context[:-1]] * _ROWS)
    found: list[Opening] = []
    for _ in range(_LONGEST_LEAD):
        logits = state.step(np.array([(row.ids or row.context)[-1:] for row in rows]))[:, 0]
        logits[:, model.unprintable] = -np.inf
        drawn = sampler.draw(logits - logits.max(1, keepdims=True), rng).tolist()
        rows = [
            Opening(row.context, (*row.ids, token))
            if row.ids or lexicon.has_letters(token)
            else Opening((*row.context, token))
            for row, token in zip(rows, drawn, strict=True)
        ]
        ended = [place for place, row in enumerate(rows) if len(row.ids) == tokens]
        found += [rows[place] for place in ended if _may_open(lexicon, rows[place])]
        rows = [row for row in rows if len(row.ids) < tokens]
        if len(rows) <= _ROWS // 8:  # The last few are lost in digits or marks.
            break
        state.drop(ended)
    return list(dict.fromkeys(found))


def _may_open(lexicon: Lexicon, opening: Opening) -> bool:
    return lexicon.follows(opening.context[-1], opening.ids[0], opens=True) and bool(
        lexicon.progress(opening.ids)
    )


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
