"""Where a stanza starts: at a sentence that the model itself has begun.

What stands before a sentence differs by corpus: a verse number, a title, a quotation mark or nothing. So the
model writes it, and it is read but never printed.
"""

import re
from typing import NamedTuple

import numpy as np

from rhapsode.network.network import prefilled
from rhapsode.sampling import sampler
from rhapsode.sampling.generate import LanguageModel
from rhapsode.sampling.rng import Rng
from rhapsode.text.normalising import BOUNDARY
from rhapsode.verse.lexicon import MARKS, Lexicon

_ROWS = 16
_LONGEST_LEAD = 16  # Tokens.
_PROMPT_TOKENS = 32  # Every row of the search holds a copy of them.
_SENTENCE_END = "of it."
_STANZA_END = ".\n\n"
_NO_WORDS = re.compile(r"[^A-Za-z]*")
_TITLE = re.compile(rf"[^\n{BOUNDARY}]+\n\n[^A-Za-z{BOUNDARY}]*")


class Opening(NamedTuple):
    context: list[int]
    first: int  # The stanza's first token.


def draw_openings(model: LanguageModel, lexicon: Lexicon, prompt: str, count: int, rng: Rng) -> list[Opening]:
    """Up to `count`, each as likely as the model finds it."""
    found: list[Opening] = []
    for before, lead in _starts(model, lexicon, prompt.rstrip()):
        opening, *ids = model.encode_prompt(before).ids
        found = found or _draw(model, lexicon, [opening, *ids[-_PROMPT_TOKENS:]], lead, count, rng)
    return found


def _starts(model: LanguageModel, lexicon: Lexicon, prompt: str) -> list[tuple[str, re.Pattern[str]]]:
    """The texts to go on from, best first, and what the model may write between each and the stanza."""
    if prompt:
        return [(prompt + ("\n" if lexicon.breaks_lines else "" if prompt[-1] in MARKS else "."), _NO_WORDS)]
    if lexicon.breaks_lines:  # A title gives the stanza a subject.
        return [("", _TITLE)] * model.has_documents + [(_STANZA_END, _NO_WORDS)]
    return [("" if model.has_documents and model.corpus.kind == "posts" else _SENTENCE_END, _NO_WORDS)]


def _draw(
    model: LanguageModel, lexicon: Lexicon, context: list[int], lead: re.Pattern[str], count: int, rng: Rng
) -> list[Opening]:
    rows = [context] * _ROWS
    state = prefilled(model.network, [context[:-1]] * _ROWS)
    found: list[Opening] = []
    for _ in range(_LONGEST_LEAD):
        logits = state.step(np.array([row[-1:] for row in rows]))[:, 0]
        logits[:, model.unprintable] = -np.inf
        tokens = sampler.draw(logits - logits.max(1, keepdims=True), rng).tolist()
        ended = []
        for place, (row, token) in enumerate(zip(rows, tokens, strict=True)):
            if lexicon.has_letters(token) and lead.fullmatch(model.encoding.decode(row[len(context) :])):
                ended.append(place)
                if lexicon.may_open(row[-1], token):
                    found.append(Opening(row, token))
        rows = [[*row, tokens[place]] for place, row in enumerate(rows) if place not in ended]
        if len(found) >= count or not rows:
            break
        state.drop(ended)
    return found[:count]
