"""What the bard preset knows of rhyme and metre, from the tokens so far, and its two layers in NumPy.

The layers carry tables of how the vocabulary sounds, so a trained model needs no dictionary.
"""

from typing import NamedTuple

import numpy as np

from rhapsode.arrays import Array, Ids
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.encodings.words import NEWLINE
from rhapsode.network.layers import Layer, project

# The columns of the table `sounds`, which has a row for each token and then for each word with a suffix.
SYLLABLES, VOWEL, CONSONANT, RHYME, STRESS, SUFFIX = range(6)
# What is remembered of a line: its last word's row in `sounds`, that word's first token, its syllables, how
# many lines back it found its rhyme, and its place in the stanza.
_WORD, _STEM, _COUNT, _ANSWERS, _PLACE = _FIELDS = range(5)
VALUES = 32  # Each feature is a number below this.
LONGEST = 3  # Syllables. Longer candidates for a rhyme are taken as this long.


class Features(NamedTuple):
    """Each is (..., lines), the nearest line first."""

    vowels: Ids  # Of each earlier line's end.
    consonants: Ids
    matches: Ids  # With the current word: 1 for the same vowel, 2 for the consonant too.
    syllables: Ids  # Of the current line so far, and then of the earlier ones.


def memory_size(layer: Layer) -> int:
    return int(len(_FIELDS) * max(layer.options["rhyme_lines"] + 1, layer.options["metre_lines"]))


def remember(layer: Layer, ids: Ids, memory: Ids) -> Ids:
    """The lines as they stand after each token: (rows, time, lines, fields), the current line first."""
    sounds, joined = layer.weights["sounds"], layer.weights["joined"]
    lines, history = memory.reshape(len(ids), -1, len(_FIELDS)), []
    for token in ids.T:
        lines = lines * (token != BOUNDARY_ID)[:, None, None]
        line, suffix = lines[:, 0], sounds[token, SUFFIX]
        word = joined[np.where(suffix, line[:, _STEM], token), suffix]  # 0 for a token that is not spoken.
        replaced = np.where((suffix > 0) & (word > 0), line[:, _WORD], 0)
        line[:, _COUNT] += sounds[word, SYLLABLES] - sounds[replaced, SYLLABLES]
        line[:, _WORD] = np.where(word, word, line[:, _WORD])
        line[:, _STEM] = np.where((word > 0) & (suffix == 0), word, line[:, _STEM])
        if (ended := token == NEWLINE).any():
            lines[ended] = _next_line(lines[ended], sounds, layer.options["rhyme_lines"])
        history.append(lines)
    return np.stack(history, 1)


def _next_line(lines: Ids, sounds: Ids, reach: int) -> Ids:
    rhymes = sounds[lines[:, : reach + 1, _WORD], RHYME]
    same = _same(rhymes[:, 1:], rhymes[:, :1])
    lines[:, 0, _ANSWERS] = same.any(1) * (same.argmax(1) + 1)
    moved = np.concatenate([np.zeros_like(lines[:, :1]), lines[:, :-1]], 1)
    moved[:, 0, _PLACE] = lines[:, 0, _PLACE] + 1
    blank = lines[:, 0, _WORD] == 0  # It only starts a new stanza.
    lines[:, 0] = 0
    return np.where(blank[:, None, None], lines, moved)


def features(layer: Layer, lines: Ids) -> Features:
    words = layer.weights["sounds"][lines[..., : layer.options["rhyme_lines"] + 1, _WORD]]
    now, ends = words[..., :1, :], words[..., 1:, :]
    matches = _same(ends[..., VOWEL], now[..., VOWEL]) * (1 + (ends[..., CONSONANT] == now[..., CONSONANT]))
    syllables = lines[..., : layer.options["metre_lines"], _COUNT]
    return Features(ends[..., VOWEL], ends[..., CONSONANT], matches, syllables)


def advance(layer: Layer, ids: Ids, memory: Ids) -> tuple[Ids, Ids]:
    """The token features, as `parts` reads them, and the new memory."""
    history = remember(layer, ids, memory)
    seen, lines = features(layer, history), history[:, :, : layer.options["rhyme_lines"] + 1]
    words, stems = (layer.weights["sounds"][lines[..., field]] for field in (_WORD, _STEM))
    rhymes = words[..., RHYME]
    columns = [
        *seen,
        seen.syllables[..., 1:]
        - seen.syllables[..., :1]
        + 8,  # How far this line is from each other's length.
        _same(rhymes[..., 1:], rhymes[..., :1]),
        # The suffix that would make the current word a rhyme.
        _same(stems[..., 1:, RHYME], rhymes[..., :1]) * words[..., 1:, SUFFIX],
        words[..., STRESS] + 4 * (words[..., SUFFIX] > 0),
        lines[..., 1:, _ANSWERS],
        lines[..., _PLACE],
    ]
    values = np.concatenate(columns, -1).clip(0, VALUES - 1)
    rows = values + VALUES * np.arange(values.shape[-1])
    sought = np.concatenate([rhymes[..., 1:], stems[..., 1:, RHYME] * (words[..., 1:, SUFFIX] > 0)], -1)
    token_features = np.concatenate([np.where(sought, sought, -1), lines[..., 1:, _STEM], rows], -1)
    return token_features.astype(np.int32), history[:, -1].reshape(len(ids), -1)


def parts(token_features: Ids, rhyme_lines: int) -> tuple[Ids, Ids, Ids]:
    """The rhymes of the earlier lines' last words and of their stems; those stems; each feature's row."""
    first, second = 2 * rhyme_lines, 3 * rhyme_lines
    return token_features[..., :first], token_features[..., first:second], token_features[..., second:]


def _same(earlier: Ids, now: Ids) -> Array:
    """Class 0 is no sound, which is like nothing."""
    same: Array = (earlier == now) & (now > 0)
    return same


def listen(layer: Layer, x: Array, token_features: Ids) -> Array:
    """Adds the features to the transformer's input."""
    result: Array = x + layer.weights["table"][parts(token_features, layer.options["rhyme_lines"])[2]].sum(-2)
    return result


def favour(layer: Layer, logits: Array, token_features: Ids) -> Array:
    """A small network over the features. It adds logits, most of all to the words that would rhyme."""
    weights, reach = layer.weights, layer.options["rhyme_lines"]
    sought, stems, rows = parts(token_features, reach)
    hidden = np.maximum(weights["table"][rows].sum(-2), 0)
    hidden = np.maximum(project(hidden, weights["kernel"]) + weights["bias"], 0)
    query, recall, bonus, fit = np.split(project(hidden, weights["gates"]), gate_splits(layer), -1)
    query = query + (recall[..., None] * weights["ends"][stems]).sum(-2)
    tokens = weights["sounds"][: logits.shape[-1]]
    # The bonus of each rhyme, and then of each rhyme and length. The last place takes the -1 of no rhyme.
    by_rhyme = np.zeros((*logits.shape[:2], weights["sounds"][:, RHYME].max() + 2), np.float32)
    np.add.at(by_rhyme, (*np.indices(sought.shape)[:2], sought), bonus)
    by_length = (1 + fit[..., None]) * by_rhyme[..., None, :]
    places = (tokens[:, SYLLABLES].clip(1, LONGEST) - 1) * by_rhyme.shape[-1] + tokens[:, RHYME]
    result = project(query, weights["keys"].T)
    result += logits
    result += by_length.reshape(*logits.shape[:2], -1).take(places, -1)
    return result


def gate_splits(layer: Layer) -> list[int]:
    """Where the small network's output parts into a query, and gates by line, by rhyme and by word length."""
    width, reach = layer.options["key_width"], layer.options["rhyme_lines"]
    return [width, width + reach, width + 3 * reach]
