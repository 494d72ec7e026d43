"""What a sample may write: it spells as the corpus does, numbers its verses in order, and copies nothing."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import regex

from rhapsode.encodings import Encoding
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.sample import Sample
from rhapsode.sampling.sampler import GO_ON, Action
from rhapsode.text.fingerprints import LOOK_BACK, Fingerprints
from rhapsode.text.normalising import BOUNDARY, DOCUMENT_BREAK
from rhapsode.text.segments import VERSE_NUMBER, WORD

_ATTEMPTS = 12  # At one sentence. A model that fails so often has its corpus by heart, and its sample ends.
_ENDS_UNIT = regex.compile(rf"[\n{BOUNDARY}\p{{STerm}}…]")
# From the last character checked on: a stop and a line end, or a verse number. That is two checks in three.
_NOTHING_NEW = re.compile(r"[.?!]\s+|\n+\d{1,3}\.")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_APOSTROPHES = ("'", "’")
# In place of a word so far: the prompt broke off in an unknown word, which may end anyhow.
_ANY_SPELLING = "?"
_IN_WORD = regex.compile(r"[\w'’\udc80-\udcff-]")  # The surrogates stand for part of a character.
_CUT_WORD = re.compile(r"\S+$")


class Prompt(NamedTuple):
    ids: list[int]  # From the opening token on.
    spaced: bool  # It ended in a space, which is left for the next token to bring.
    whole_word: bool = False  # It ends in a word, which the next token must not lengthen.


class Rules:
    """What the constraints of one model share."""

    def __init__(self, encoding: Encoding, fingerprints: Fingerprints, *, counts: bool) -> None:
        self.encoding, self.fingerprints = encoding, fingerprints
        self.counts = counts and encoding.joins_plainly
        self.unit_ends = {token for token, piece in enumerate(encoding.pieces) if _ENDS_UNIT.search(piece)}
        self.spell = lru_cache(1 << 13)(self._spell)
        self.is_original = lru_cache(1 << 6)(lambda text: fingerprints.first_leak(f"{text}\n") is None)
        self.lengths = list(map(len, encoding.pieces))  # Characters.

    def _spell(self, word: str, piece: str) -> str | None:
        """The unfinished word after this piece, or None if no word of the corpus is spelt so."""
        if word and piece[0] == " " != piece:  # Few such pairs come twice, but each half is in the cache.
            return None if self.spell(word, " ") is None else self.spell("", piece)
        if word == _ANY_SPELLING:
            ending = WORD.match(piece)
            if ending and ending.end() == len(piece):
                return word
            word, piece = "", piece[ending.end() if ending else 0 :]
        text = word + piece
        for found in WORD.finditer(text):
            rest = text[found.end() :]
            if rest in ("", *_APOSTROPHES) and self.fingerprints.begins_word(found[0] + rest):
                return found[0] + rest
            if not self.fingerprints.begins_word(f"{found[0]} "):
                return None
            if rest in _APOSTROPHES:  # A closing one. A letter after it would make all this one word.
                return found[0] + rest
        return ""

    def open_word(self, text: str) -> str:
        """The word that `text` breaks off in."""
        end = len(text) - text.endswith(_APOSTROPHES)
        word = next((text[found.start() :] for found in WORD.finditer(text) if found.end() == end), "")
        return word if self.fingerprints.begins_word(word) else _ANY_SPELLING

    def objects(self, passed: str, fresh: str) -> bool:
        """Whether the sentence or line `fresh`, though it is no copy, must be drawn again."""
        return False

    def printed(self, ids: Sequence[int]) -> str:
        return self.encoding.decode(ids).replace(BOUNDARY, DOCUMENT_BREAK)

    def ends(self, ids: Sequence[int]) -> list[int]:
        """The length of the printed text after each token."""
        if self.encoding.joins_plainly:
            return list(accumulate(self.lengths[token] if token else len(DOCUMENT_BREAK) for token in ids))
        return [len(self.printed(ids[:count])) for count in range(1, len(ids) + 1)]


class TextConstraint:
    """Continues `prompt`, which the network has read but for its last token."""

    temperature: float

    def __init__(
        self,
        rules: Rules,
        prompt: Prompt,
        options: SamplingOptions,
        *,
        spells: bool,
        on_text: Callable[[str], None] | None = None,
    ) -> None:
        ids, spaced, whole_word = prompt
        self._rules, self._pieces, self._unit_ends = rules, rules.encoding.pieces, rules.unit_ends
        self._spell: Callable[[str, str], str | None] = rules.spell if spells else lambda word, piece: ""
        self._lengths = rules.lengths
        self._on_text = on_text
        self._joins = None if rules.encoding.joins_plainly else rules.encoding.follows
        self._ids, self._prompt_tokens = list(ids), len(ids)
        self._line = rules.printed(ids)  # The current line up to the mark, and perhaps more.
        self._prompt_length = len(self._line)
        # The end of what has passed the copy check. A prompt and what follows must not make a copy together.
        self._passed = self._line if rules.is_original(self._line) else ""
        self._closes_word = whole_word
        self.copies = self.originals = 0  # Sentences and lines, of all that were drawn.
        self._spaced = spaced
        self._length, self._asked_temperature = options.length, options.temperature
        self._word = "" if spaced else rules.open_word(self._line)
        if whole_word and self._word:
            self._word = _ANY_SPELLING  # It may be only the beginning of a word that the corpus has.
        self._remaining = options.length + spaced  # Characters still to write, if the pieces join plainly.
        # The next tokens must spell the prefix: always if it is forced, or else if they open with a digit.
        self._prefix, self._forced = "", False
        if spaced:
            self._prefix, self._forced = " ", True
        else:
            self._count_on(self._line)
        self._mark()

    @property
    def last(self) -> int:
        return self._ids[-1]

    @property
    def accepted(self) -> int:
        return len(self._ids) - self._prompt_tokens

    def sample(self, log_probs: Sequence[float]) -> Sample:
        """The finished sample. `log_probs` has one for each token, or is empty."""
        text = self.text()
        if not (log_probs and text):
            return Sample(text)
        ends = self._rules.ends(self._ids)[self._prompt_tokens - 1 :]
        by_character = [0.0] * len(text)
        for end, value in zip(ends[1:], log_probs, strict=True):
            by_character[max(0, min(end - ends[0] - self._spaced, len(text)) - 1)] += value
        return Sample(text, by_character)

    def text(self) -> str:
        written = self._rules.printed(self._ids)[self._prompt_length :]
        return written.removeprefix(" " * self._spaced)[: self._length]

    def tail(self, tokens: int) -> str:
        """The last so many tokens, the prompt's among them, after the last boundary."""
        text = self._rules.encoding.decode(self._ids[-tokens:])
        return f". {text.rpartition(BOUNDARY)[2]}" if BOUNDARY in text else text

    def tokens_inside(self, head: int, tail: int) -> slice:
        """Of the accepted tokens, those that are clear of the text's first and last so many characters."""
        start, end = self._prompt_tokens, len(self._ids)
        while head > 0 and start < end:
            head -= self._lengths[self._ids[start]]
            start += 1
        while tail > 0 and start < end:
            end -= 1
            tail -= self._lengths[self._ids[end]]
        return slice(start - self._prompt_tokens, end - self._prompt_tokens)

    def fork(self) -> "TextConstraint":
        """A copy that goes its own way from here."""
        twin = copy(self)
        twin._ids = self._ids.copy()
        return twin

    def offer(self, token: int) -> Action:
        piece = self._pieces[token]
        word = self._spell(self._word, piece)
        if word is None or (
            (self._prefix or self._joins or self._closes_word or piece == "\n")
            and not self._allows(token, piece)
        ):
            return Action.REFUSE
        self._word = word
        self._ids.append(token)
        self._remaining -= self._lengths[token]
        if self._remaining <= 0 and len(self.text()) == self._length:
            return self._finish()
        return self._end_unit() if token in self._unit_ends else GO_ON

    def _allows(self, token: int, piece: str) -> bool:
        if piece == "\n" and self._ids[-2:] == [token, token]:
            return False  # A second blank line would read as the end of a document.
        if self._joins and not self._joins(
            self.last, token, after_prompt=len(self._ids) == self._prompt_tokens
        ):
            return False
        if self._closes_word and _IN_WORD.match(piece):
            return False
        self._closes_word = False
        return not self._prefix or self._continues_prefix(piece)

    def _continues_prefix(self, piece: str) -> bool:
        if not self._forced and not piece[0].isdigit():
            self._prefix = ""
        elif self._prefix.startswith(piece) or piece.startswith(self._prefix):
            self._prefix, self._forced = self._prefix[len(piece) :], True
        else:
            return False
        return True

    def _finish(self) -> Action:
        fresh = self._fresh()
        if self._has_copied(f"{fresh}\n") or self._rules.objects(self._passed, _CUT_WORD.sub("", fresh)):
            return self.rewind()
        return Action.FINISH

    def _end_unit(self) -> Action:
        fresh = self._fresh()
        if self._has_copied(fresh) or self._rules.objects(self._passed, fresh):
            return self.rewind()
        self._passed = (self._passed + fresh)[-LOOK_BACK:]
        self._line += fresh
        if self._line.endswith("\n"):
            self._count_on(self._line)
            self._line = ""
        self._mark()
        if self._on_text:
            self._on_text(self.text())
        return Action.MARK

    def _fresh(self) -> str:
        """The text since the mark. How it is spaced can depend on the token before."""
        before = self._marked[0] - 1
        text = self._rules.printed(self._ids[before:])[len(self._rules.printed([self._ids[before]])) :]
        ends_inside_token = self._remaining < 0 and self._rules.encoding.joins_plainly
        return text[: self._remaining] if ends_inside_token else text

    def _count_on(self, text: str) -> None:
        """After a numbered line, the next may go without a number but cannot have a wrong one."""
        *_, line, rest = f"\n{text}".rsplit("\n", 2)
        if self._rules.counts and not rest and (found := VERSE_NUMBER.match(line)):
            self._prefix = _LAST_NUMBER.sub(lambda number: str(int(number[0]) + 1), found[0])
            self._forced = False

    def _has_copied(self, fresh: str) -> bool:
        if _NOTHING_NEW.fullmatch(self._passed[-1:] + fresh):
            return False
        copied = self._rules.fingerprints.first_leak(self._passed + fresh, len(self._passed)) is not None
        self.copies += copied
        self.originals += not copied
        return copied

    def _mark(self) -> None:
        self._marked = (
            len(self._ids),
            self._word,
            self._remaining,
            self._prefix,
            self._forced,
            self._closes_word,
        )
        self._failures, self.temperature = 0, self._asked_temperature

    def rewind(self) -> Action:
        tokens, self._word, self._remaining, self._prefix, self._forced, self._closes_word = self._marked
        del self._ids[tokens:]
        self._failures += 1
        # At a low temperature the model would only write the same again.
        self.temperature = max(self._asked_temperature, 0.4 + 0.05 * self._failures)
        return Action.REWIND if self._failures < _ATTEMPTS else Action.FINISH


def recited(constraints: Sequence[TextConstraint]) -> bool:
    """Whether nearly all that was drawn was a copy. The rest then differs only by its mistakes."""
    return sum(constraint.copies for constraint in constraints) > _ATTEMPTS + 4 * sum(
        constraint.originals for constraint in constraints
    )
