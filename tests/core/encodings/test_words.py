import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fakes import counted_model, poems
from rhapsode.encodings.words import TITLE, UNKNOWN, Words
from rhapsode.text.normalising import normalise
from rhapsode.text.segments import words

FORMS = {
    "running": ("run", "ing"),
    "halves": ("half", "s"),
    "loving": ("love", "ing"),
    "hoping": ("hope", "ing"),
    "hopping": ("hop", "ing"),
    "cried": ("cry", "ed"),
    "dying": ("die", "ing"),
    "boxes": ("box", "s"),
    "happily": ("happy", "ly"),
    "king's": ("king", "'s"),
}


def pieces(encoding, text):
    return [encoding.pieces[token] for token in encoding.encode(text)]


@pytest.fixture(scope="module")
def inflected():
    stems = " ".join(stem for stem, _ in FORMS.values())
    return Words.learn(f"{stems} {stems} go go went {' '.join(FORMS)} " + "a b c d e f " * 9, 48)


@pytest.mark.parametrize(
    "text",
    [
        "The Title\n\n\"Come,\" said she--and went; (so) it's o'er...\n\nA well-worn WAY -- 3:16, a.m.\0Next",
        "„Příliš žluťoučký kůň,“ řekl. Úpěl – ďábelské ódy!",
        "道可道，非常道。名 可名abc，「非常名」。\n天地 🙂 👩‍👩‍👧 x=s <title>",
    ],
)
def test_text_comes_back_exactly(text):
    encoding = Words.learn(text, 200)
    assert encoding.decode(encoding.encode(text).tolist()) == text
    assert encoding.spelling_bits(text) == 0


@settings(deadline=None, max_examples=150, database=None)
@given(st.lists(st.sampled_from([*"ab \n\n.-\"'(,=1ßİ道́", "Run", "run", "RUN", "ning", "s", "ed"])))
def test_any_text_comes_back_exactly(parts):
    text = normalise("".join(parts))
    encoding = Words.learn(text, 200)
    assert encoding.decode(encoding.encode(text).tolist()) == text


@pytest.mark.parametrize("word", FORMS)
def test_a_suffix_is_split_off_and_spelt_back(inflected, word):
    stem, suffix = FORMS[word]
    assert pieces(inflected, word) == [f" {stem}", f"={suffix}"]
    text = f"{word} {word.capitalize()} {word.upper()}"
    assert inflected.decode(inflected.encode(text).tolist()) == text


def test_a_form_that_the_corpus_lacks_is_never_written(inflected):
    go, ed = inflected.ids[" go"], inflected.ids["=ed"]
    assert not inflected.follows(go, ed)
    assert inflected.decode([go, ed]) == "go"
    assert inflected.unreadable("go goed") == ["goed"]


def test_only_a_short_first_line_before_a_blank_one_is_a_title():
    text = "Dawn\n\nIt came.\n\nIt went.\0No title\nhere.\0Dusk\n\nIt fell."
    assert Words.learn(text, 64).encode(text).tolist().count(TITLE) == 2


def test_the_vocabulary_is_as_large_as_asked():
    assert len(Words.learn("\0".join(poems()), 64).pieces) == 64


def test_more_text_adds_tokens_only_at_the_end(inflected):
    grown = inflected.extended("moon moon moons moons once")
    assert grown.pieces[: len(inflected.pieces)] == inflected.pieces
    assert grown.unreadable("moon moons running once") == ["once"]


def test_capitals_are_put_back_for_a_model_of_small_letters():
    text = "the way\n\n\"where am i? o, i'm o'er the hill. so be it,\nand in it"
    encoding = replace(Words.learn(text, 64), restores_capitals=True)
    assert encoding.decode(encoding.encode(text).tolist()) == (
        "The Way\n\n\"Where am I? O, I'm o'er the hill. So be it,\nAnd in it"
    )


@pytest.fixture(scope="module")
def model():
    return counted_model(poems(), size=90, lower_case=True)


def test_an_unknown_word_is_charged_for_each_letter(model):
    short, long = (model.score(f"and we see the {word}") for word in ("qzx", "qzxqzxqzx"))
    assert short.unknown_share == long.unknown_share == 1 / 5
    assert short.perplexity == long.perplexity
    extra = long.bits_per_char * long.characters - short.bits_per_char * short.characters
    assert extra > 6 * math.log2(26)


def test_a_seed_is_cleaned_and_split_as_the_corpus_was():
    model = counted_model(["Hello, world. " * 3], lower_case=True)
    ids = model.encode_prompt("Hello, World").ids
    assert [model.encoding.pieces[token] for token in ids[1:]] == [" hello", ",", " world"]
    assert model.unreadable("Hello, World") == []


def test_even_wild_samples_hold_only_words_of_the_corpus(model):
    assert UNKNOWN in model.encoding.encode("\0".join(poems()).lower())
    samples = model.sample(count=20, length=300, temperature=3, seed=1)
    assert {len(sample) for sample in samples} == {300}
    assert not set("=<>") & set("".join(samples))
    assert {word for each in samples for word in words(each)[:-1]} <= set(words(" ".join(poems())))


def test_blank_lines_never_pass_for_the_end_of_a_document():
    model = counted_model(poems(20))
    model = replace(model, corpus=replace(model.corpus, has_documents=False))
    text = " ".join(model.sample(count=40, length=400, temperature=1, seed=1))
    assert "\n\n" in text
    assert "\n\n\n" not in text


@pytest.mark.parametrize("prompt", ["and we carry", "and we carry ", "and we zzz"])
def test_a_sample_goes_on_from_its_seed_without_respelling_it(model, prompt):
    for sample in model.sample(prompt, count=30, length=30, temperature=1, seed=1):
        assert words(prompt + sample)[:3] == words(prompt)
        assert "  " not in prompt + sample


def test_spelling_has_a_fair_price_when_the_corpus_had_no_unknown_word():
    encoding = Words.learn("the miller and the shepherd sat on the stone\n" * 9, 500)
    assert 15 < encoding.spelling_bits("the tholes") < 35
