import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rhapsode.encodings.characters import Characters
from rhapsode.encodings.subword import Subwords
from rhapsode.text.normalising import Cleaning, normalise

LEARNT = "The miller's cat sat by the mill.\nThe miller sat by the cat, 12 times.\n\0" * 40
SUBWORDS = Subwords.learn(LEARNT, 100)
ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(" \n\0▁the"))
seeded = settings(derandomize=True, deadline=None, max_examples=300)


@seeded
@given(ANY_TEXT)
def test_subwords_give_back_any_text(text):
    assert SUBWORDS.decode(SUBWORDS.encode(text).tolist()) == text


@seeded
@given(ANY_TEXT)
def test_characters_give_back_what_they_learnt(text):
    encoding = Characters.learn(text)
    assert encoding.decode(encoding.encode(text).tolist()) == text


@seeded
@given(st.text())
def test_normalising_twice_changes_nothing(text):
    once = normalise(text)
    assert normalise(once) == once
    assert "\0" not in once and "\n\n\n" not in once
    assert unicodedata.is_normalized("NFC", once)


def test_dropping_digits_leaves_no_stray_marks():
    assert Cleaning(True, True).apply("Go.\n(7)\n12. And 40 Days.") == "go.\n\nand days."


def test_a_subword_covers_several_characters():
    assert len(SUBWORDS.encode(LEARNT)) < len(LEARNT) / 2.5


@pytest.mark.parametrize("encoding", [SUBWORDS, Characters.learn(LEARNT)])
def test_an_extended_vocabulary_keeps_its_ids_and_gains_whole_characters(encoding):
    larger = encoding.extended("žluť 🐴")
    assert larger.encode(LEARNT).tolist() == encoding.encode(LEARNT).tolist()
    assert [larger.pieces[token] for token in larger.encode("🐴ž")] == ["🐴", "ž"]


def test_an_alphabet_larger_than_the_vocabulary_asked_for_is_learnt_whole():
    text = "".join(map(chr, range(0x4E00, 0x5200))) * 2
    assert Subwords.learn(text, 128).unreadable(text) == []
