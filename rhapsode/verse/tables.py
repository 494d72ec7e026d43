"""How a word vocabulary sounds, as the tables that the bard preset's layers carry."""

import numpy as np

from rhapsode.arrays import Ids
from rhapsode.encodings.words import UNKNOWN, Words
from rhapsode.network.verse_features import SYLLABLES
from rhapsode.verse.sounds import Sound, dictionary

_UNKNOWN_SYLLABLES = 2  # The commonest length of a rare word.


def sound_tables(encoding: Words) -> dict[str, Ids]:
    """`sounds` is as in `network.verse_features`; `joined` (tokens, suffixes) gives each word's row in it."""
    rhymes = {"": 0}

    def row(word: str, suffix: int) -> list[int]:
        sound = dictionary().sound(word) if word[:1].isalpha() else Sound(())
        # A word that trails off, such as "memory", is rhymed on its last vowel by poets.
        weak = sound.stresses.endswith("00") or not sound.rhyme
        tail = _from_last_vowel(sound) if weak else sound.rhyme
        rhyme = rhymes.setdefault(tail.translate(dict.fromkeys(b"012")), len(rhymes))
        stress = 1 + int(sound.stresses[-1]) if sound.stresses else 0
        return [sound.syllables, sound.vowel, sound.consonant, rhyme, stress, suffix]

    numbers = {token: number for number, token in enumerate(encoding.suffix_of, 1)}
    words = [piece[1:] if piece.startswith(" ") else "" for piece in encoding.pieces]
    rows = [row(word, numbers.get(token, 0)) for token, word in enumerate(words)]
    rows[UNKNOWN][SYLLABLES] = _UNKNOWN_SYLLABLES
    joined = np.zeros((len(words), 1 + len(numbers)), np.int32)
    joined[:, 0] = [token if each[SYLLABLES] else 0 for token, each in enumerate(rows)]
    for token, number in numbers.items():
        for stem, word in encoding.forms[encoding.suffix_of[token]].items():
            joined[encoding.ids[f" {stem}"], number] = len(rows)
            rows.append(row(word, number))
    return {"sounds": np.array(rows, np.int32), "joined": joined}


def _from_last_vowel(sound: Sound) -> str:
    last = max((place for place, phone in enumerate(sound.phones) if phone[-1].isdigit()), default=0)
    return " ".join(sound.phones[last:])
