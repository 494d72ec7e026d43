import pytest

from rhapsode.text.normalising import normalise
from rhapsode_corpora.cleaning.lyrics import clean_lyrics


@pytest.mark.parametrize(
    ("written", "sung"),
    [
        ("[Verse 1: Wren]\none  \ntwo  \n  \n[Sung by all]\nthree", "one\ntwo\n\nthree"),
        ("one\n\nChorus:\n\n(Repeat chorus)\n\n[Chorus] [x2]\n\nVerse 2\ntwo", "one\n\ntwo"),
        ("la x2\nlo (2x)\nli----2\nlu [x 3]\nChorus: le ×4", "la\nlo\nli\nlu\nle"),
        ("hi :) you ;-) <3\nbye:( 😀\n(so :D)", "hi you\nbye\n(so)"),
        ("one\ntwo\nOne, &c.", "one\ntwo"),
        ("open (here\n\nshut] there\n\n(two\nlines)", "open here\n\nshut there\n\n(two\nlines)"),
    ],
)
def test_lyric_cleaning(written, sung):
    assert clean_lyrics(normalise(written)) == sung


@pytest.mark.parametrize(
    "line",
    [
        "My 4x4 at 10:30 (oh yeah)",
        "A bridge: 99 Steps",
        "Repeat after me",
        "I [still] do",
        "(She said:) go",
        "2 x 2",
    ],
)
def test_sung_words_are_not_taken_for_marks(line):
    assert clean_lyrics(line) == line
