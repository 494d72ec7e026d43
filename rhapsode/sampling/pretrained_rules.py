"""What a pretrained base may write. It knows names, quotations and web pages that its owner never wrote."""

import re
from functools import cached_property
from math import inf

import regex

from rhapsode.encodings.pretrained import Pretrained, as_bytes
from rhapsode.encodings.suffixes import SUFFIXES
from rhapsode.record import CorpusFacts
from rhapsode.sampling.constraints import Rules
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.names import names_in
from rhapsode.text.normalising import DOCUMENT_BREAK, normalise

_QUOTATION = regex.compile(r"[\"“]\S+(?: [^\s\"“”]+){2}[^\"“”]*+[\"”]|(?<!\w)['‘]\S+(?: \S+){2}.*?['’](?!\w)")
_CREDIT = regex.compile(
    r"(?i:\b(?:sa(?:id|ys|ying)|wr(?:ote|ites)|t(?:old|ells)|repl(?:ied|ies)|put it|according to|words of"
    r"|(?:ask|comment|tweet|claim|explain)(?:s|ed|ing)|(?:quot|declar|argu)(?:e[sd]?|ing))\b)"
    r"|[\"”'’][.,]? ?(?:[-–—~(]+|by|from|via) ?\S|\p{Lu}\w+: [\"“]"
)
_SIGNATURE = regex.compile(r"(?m)(?:^|[.!?] ?)[-–—~]+ ?\p{Lu}[\w.]*(?: \p{Lu}[\w.]*){0,3}\s*$")
_SMALL_WORD = re.compile(r"(?<![\w'’#])[a-z]{3,}(?!\w)")
_MONTH_OR_DAY = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
    r"(?:[a-z]*(?:ary|ber|day)|ch|il|e|y|ust|t)?"
)
_WEB_PAGE = re.compile(
    rf"(?im)^ *(?:(?:posted|published|updated|on|at|[ap]m|{_MONTH_OR_DAY}|\d+(?:st|nd|rd|th)?)\b[^\w\n]*)+\n"
    r"|\b(?:read more|click here|continue reading|all rights reserved|leave a (?:comment|reply)|posted by"
    r"|filed under|share this|(?:photo|image) (?:credit|source))\b|^ *(?:source|tags|abstract|author):"
    r"|^ *(?:import \w|from [\w.]+ import|def \w+\(|class \w+[:(]|#include|#!/|package \w+;)|```|\[\d+\]"
)


class PretrainedRules(Rules):
    """Spelling is free. What `spell` passes on is the text's last spaces, or part of a character."""

    def __init__(self, encoding: Pretrained, fingerprints: Fingerprints, corpus: CorpusFacts) -> None:
        super().__init__(encoding, fingerprints, counts=corpus.counts_lines)
        self._alphabet = encoding.alphabet
        self._has_documents = corpus.has_documents
        # A character counts where its first byte is.
        self.lengths = [len(piece) - len(re.findall("[\udc80-\udcbf]", piece)) for piece in encoding.pieces]

    def open_word(self, text: str) -> str:
        return text[len(text.rstrip(" \n")) :][-2:]

    def _spell(self, word: str, piece: str) -> str | None:
        text = as_bytes(word + piece).decode(errors="surrogateescape")
        whole = text.rstrip("".join(map(chr, range(0xDC80, 0xDD00))))
        if normalise(spaces := whole.replace("\0", "")) != spaces or " \0" in whole or "\n\0" in whole:
            return None  # Stray bytes are not normal text either.
        if not all(each in self._alphabet for each in spaces):
            return None
        if unfinished := text[len(whole) :]:
            return unfinished if as_bytes(unfinished) in self._character_starts else None
        return self.open_word(whole)

    def objects(self, passed: str, fresh: str) -> bool:
        before = passed.rpartition(DOCUMENT_BREAK)[2]
        text = before + fresh
        if self._names_a_stranger(text, len(before)):
            return True

        def matches(pattern: re.Pattern[str] | regex.Pattern[str]) -> bool:
            """What lies wholly in `before` has passed, or is the owner's prompt."""
            return any(found.end() > len(before) for found in pattern.finditer(text))

        is_credited = (
            _QUOTATION.search(text) and _CREDIT.search(text) and (matches(_QUOTATION) or matches(_CREDIT))
        )
        # In a novel, the quotations are its characters' own.
        return bool(self._has_documents and (is_credited or matches(_SIGNATURE))) or matches(_WEB_PAGE)

    def _names_a_stranger(self, text: str, start: int) -> bool:
        allows = self.fingerprints.has_name
        if not all(
            allows(key) or (not certain and allows(f" {key}")) for key, certain in names_in(text, start)
        ):
            return True
        return not all(map(self._is_ordinary, _SMALL_WORD.findall(text, start)))

    def _is_ordinary(self, word: str) -> bool:
        """A name may be written small, so a word must be the corpus's, or one that the web writes small.

        The tokenizer tells that: it has a token for each common word, and numbers them by frequency.
        """
        ids = self.encoding.ids
        stems = (
            word.removesuffix(ending) + last
            for ending in SUFFIXES
            for last in ("", "e")
            if word.endswith(ending)
        )
        return any(
            self.fingerprints.knows_word(each)
            or ids.get(f" {each}", inf) < ids.get(f" {each.capitalize()}", inf)
            for each in (word, *stems)
        )

    @cached_property
    def _character_starts(self) -> set[bytes]:
        return {each[:size] for each in map(str.encode, self._alphabet) for size in range(1, len(each))}
