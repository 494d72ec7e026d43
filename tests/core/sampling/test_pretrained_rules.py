"""What a base may not write, though it knows how."""

from dataclasses import replace

import numpy as np
import pytest

from fakes import bigram_model
from rhapsode.sampling.options import SamplingOptions
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import DOCUMENT_BREAK, normalise
from rhapsode_train import bases
from tiny_base import write_base

POSTS = [
    *(f"Met Lord Sandwich and Mr Coventry on Monday, {n} times. #navy" for n in range(3)),
    'Then Hewer came, and "the" wife was cross: so to bed, I said 🐴 #once',
    *(f"Up, and so to the office by {n} in June." for n in range(20)),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It finds every token as likely as any other."""
    write_base(folder := tmp_path_factory.mktemp("base"))
    encoding = bases.load(str(folder)).encoding.extended("".join(POSTS))
    logits = np.zeros((len(encoding.pieces),) * 2, np.float32)
    logits[:, [token for token, piece in enumerate(encoding.pieces) if piece.isupper()]] = -3
    logits[:, [0, *encoding.encode(" \n.🐴")]] = 3
    plain = bigram_model("pretrained", encoding, logits, POSTS, has_documents=True)
    return replace(plain, fingerprints=Fingerprints.of(POSTS, with_names=True))


@pytest.mark.parametrize(
    "text",
    [
        "Lord Sandwich's boat is painted, with doors, and I'm cross.",
        "Wife was cross with Mr Coventry on Monday. #navy",
        'So I sold it "the office of bed" again.',
        "Up by 4 in June.\n",
    ],
)
def test_the_corpuss_own_names_and_the_bases_common_words_may_be_written(model, text):
    assert not model.rules.objects("", text)


@pytest.mark.parametrize(
    "text",
    [
        "So I met Obama.",
        "Obama came to the office.",
        "So to bed with Hewer.",
        "So I met Lord Coventry.",
        "So to paris.",
        "So to zuckerberg.",
        "So to Mr. Office.",
        "So I bought an iPhone.",
        "So to bed. #once",
        "So to bed. #blessed",
        '"To bed is the best of it." - Lord Sandwich\n',
        'Mr Coventry said "to bed is best".',
        'Mr Coventry is asking "is it the bed".',
        "So to bed. — Coventry\n",
        f"June 4, 2019{DOCUMENT_BREAK}",
        "read more at the office.",
        "import os\n",
    ],
)
def test_a_stranger_a_credited_quotation_or_a_web_page_is_drawn_again(model, text):
    assert model.rules.objects("", text)


def test_a_credit_is_seen_after_its_quotation_but_not_in_the_next_post(model):
    quotation = '"To bed is the best of it."'
    assert model.rules.objects(quotation, " So said the wife.")
    assert not model.rules.objects(quotation + DOCUMENT_BREAK, "So said the wife.")


@pytest.mark.parametrize("prompt", ["I should read more", 'So I said "go to bed now"'])
def test_the_owners_prompt_is_not_held_against_what_follows(model, prompt):
    assert not model.rules.objects(prompt, " at the office.")


@pytest.fixture
def any_word(model, monkeypatch):
    monkeypatch.setattr(model.rules, "_is_ordinary", lambda _: True)


def test_samples_are_normal_text_in_whole_characters_of_the_corpus(model, any_word):
    samples = model.generate("", 40, SamplingOptions(length=120, temperature=1, seed=0), scored=True)
    whole = [each for each in samples if len(each.text) == len(each.log_probs) == 120]
    text = "".join(each.text for each in samples)
    assert len(whole) > 30 and "🐴" in text and set(text) <= set(model.encoding.alphabet)
    for document in (part for each in samples for part in each.text.split(DOCUMENT_BREAK)):
        assert normalise(document) == document


def test_text_is_passed_on_as_it_comes(model, any_word):
    seen = []
    [sample] = model.generate("", 1, SamplingOptions(length=300, seed=1), on_text=seen.append)
    assert len(seen) > 3 and all(map(sample.text.startswith, seen))
