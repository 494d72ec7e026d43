import math
from itertools import pairwise
from statistics import fmean

import pytest

import rhapsode
from fakes import chain
from rhapsode.commands import SampleOptions
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.posts import Start
from rhapsode.sampling.ranking import Ranker
from rhapsode.sampling.search import Group, search
from rhapsode.text.ngrams import NgramCounts, clauses
from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.post_shape import LINE, SENTENCE, STANZA, PostShape, shape_of
from rhapsode.text.segments import words
from rhapsode.text.variety import Variety
from rhapsode_corpora.commands.predict import predict

CORPUS = "\n".join(
    [
        "1. When the sun rose, they went home.",
        "2. When the sun set, they went out.",
        "3. Thou hast thy bread.",
        "4. Ye have your bread.",
        "5. The sun rose.",
    ]
    * 20
)
COUNTS = NgramCounts.of([CORPUS])
LONG = "And the watchmen stood upon the wall of the city all that night."


@pytest.fixture(scope="module")
def model(model_path):
    return rhapsode.load(model_path)


def test_runs_clauses_and_company_are_counted():
    assert COUNTS.run("the", "sun") == pytest.approx(60, rel=0.05)
    assert COUNTS.run("\n", "when", "the", "sun") == pytest.approx(40, rel=0.05)
    assert COUNTS.run("sun", "the") == COUNTS.run("3") == COUNTS.together("thou", "your") == 0
    assert COUNTS.together("thy", "thou") == pytest.approx(20, rel=0.05)
    assert COUNTS.clause(next(clauses("When the day came, they slept."))) == pytest.approx([40] * 3, rel=0.05)


@pytest.mark.parametrize(
    ("term", "better", "worse"),
    [
        ("phrases", "They went home.", "They home went."),
        ("company", "Thou hast thy bread.", "Thou hast your bread."),
        ("clauses", "The sun set.", "When the sun set."),
        ("repeats", "The sun rose, the bread rose.", "The sun rose, the sun rose."),
    ],
)
def test_each_fault_lowers_its_term(term, better, worse):
    judge = Ranker(COUNTS, (10, 40), trusts_phrases=True).judge
    assert judge(better, ())[term] > judge(worse, ())[term]


def test_a_stock_ending_wears_out():
    variety = Variety(posts=["Home, and so to bed."], counts_closings=True)
    assert variety.term("We supped, then to bed.") < variety.term("We supped, then to sea.") == 0


def test_a_fluent_model_pays_for_each_unlikely_turn():
    judge = Ranker(COUNTS, (10, 40), trusts_phrases=False, is_fluent=True).judge
    once, twice = (judge(post, [-1.0] * len(post))["likelihood"] for post in ("Go home.", "Go home. Sit up."))
    assert twice == pytest.approx(2 * once) and once < 0


def test_a_speaker_s_name_or_a_verse_number_earns_nothing():
    judge = Ranker(COUNTS, (10, 40), trusts_phrases=True).judge
    posts = [f"{head}They went home." for head in ("", "12. ", "KING JOHN:\n")]
    first, *others = (judge(post, [-1.0] * len(post)) for post in posts)
    assert others == [first, first]


@pytest.mark.parametrize(
    ("documents", "separator", "median"),
    [
        (["tea at last"] * 30, DOCUMENT_BREAK, 11),
        ([f"{LONG}\n" * 30], LINE, 64),
        (["Row on\nRow home\n\n" * 30], STANZA, 15),
        ([f"{LONG} " * 30], SENTENCE, 63),
    ],
)
def test_one_post_s_worth_follows_the_corpus(documents, separator, median):
    shape = shape_of(documents, has_documents=len(documents) > 1, is_word_list=False)
    assert (shape.separator, shape.lengths[5]) == (separator, median)


@pytest.mark.parametrize(
    ("separator", "marked"),
    [
        (DOCUMENT_BREAK, "CSS is no mill\n\nor is it\n\n\n|and"),
        (LINE, "(7)\n1. He spake, saying,\n2. Go.\n|3."),
        (STANZA, "ROMEO:\nGo.\nGo on.\n\n|JU"),
        (STANZA, "ROMEO:\n\n|JULIET:\nGo.\n\n"),
        (SENTENCE, f"It rained. {LONG[:-1]} with Mr. Hale. |Then"),
    ],
)
def test_a_post_ends_where_the_corpus_s_do(separator, marked):
    shape = PostShape(separator, [])
    end = marked.index("|")
    text = marked.replace("|", "")
    assert shape.end_of_post(text) == end
    assert shape.end_of_post(text[: end - 1]) is None


def test_the_search_finds_what_plain_sampling_would_not():
    coin = chain(dict.fromkeys("\n ", "ab") | dict.fromkeys("ab", " "), corpus="a a")
    options = SamplingOptions(length=60, seed=0, invent_words=True)
    group = Group("", 64, lambda _: None, lambda text, _: -9 * text.count("b"), opens_post=False)
    (drafts,) = search(coin, [group], options)
    assert fmean(draft.text.count("b") for draft in drafts) < 4  # Of 30 throws.
    assert all(sum(draft.log_probs) == pytest.approx(30 * math.log(0.5), abs=0.01) for draft in drafts)


@pytest.mark.parametrize(("initials", "opened_with"), [("Aab", {"A"}), ("ab", {"a", "b"})])
def test_a_post_opens_with_a_capital_if_its_author_uses_them(initials, opened_with):
    model = chain({"\n": initials, **dict.fromkeys("Aab", "."), ".": "\n"}, corpus="Go.\nCome.")
    (drafts,) = model.drafter.draft([Start()], 40, SamplingOptions(length=9, seed=0, invent_words=True))
    assert {draft.text[0] for draft in drafts} == opened_with


def test_the_search_turns_away_from_openings_that_are_taken(model):
    def texts(seed, variety=None):
        options = SamplingOptions(length=40, seed=seed)
        return [each.text for each in model.drafter.draft([Start()], 480, options, variety=variety)[0]]

    taken = Variety(posts=texts(0))
    blind, told = (fmean(taken.opening_term(text) < 0 for text in texts(1, each)) for each in (None, taken))
    assert told < blind / 3


def test_a_format_1_model_learns_its_shape_from_its_own_text(model):
    assert model.fingerprints.ngrams is None
    assert model.drafter.shape.separator == LINE and 80 < model.drafter.shape.lengths[5] < 200


@pytest.mark.parametrize("seconds", [0.01, 0.3])
def test_passages_have_their_length_and_repeat_with_a_seed(model, seconds):
    options = SamplingOptions(length=300, seed=0)
    texts = model.passages(["And the kin", "My son,"], options, seconds)
    assert list(map(len, texts)) == [300, 300] and not texts[0][0].isalpha()
    assert texts == model.passages(["And the kin", "My son,"], options, seconds)


@pytest.mark.parametrize("seconds", [0, 0.3])
def test_no_post_cut_from_a_printed_seed_is_a_copy(capsys, model, model_path, tmp_path, seconds):
    verses = [
        "In the beginning God created the heaven and the earth.",
        "And God said, Let there be light: and there was light.",
        "And the evening and the morning were the third day.",
    ]
    assert all(map(model.fingerprints.copied, verses))
    (tmp_path / "seeds.txt").write_text("\n".join(verses))
    options = SampleOptions(with_seed=True, length=250, seed=0)
    predict(model_path, str(tmp_path / "seeds.txt"), count=6, options=options, seconds=seconds)
    samples = capsys.readouterr().out.split("\0")[:-1]
    assert [sample[:12] for sample in samples] == [verse[:12] for verse in verses] * 2
    assert all(model.fingerprints.first_leak(sample) is None for sample in samples)


def test_a_prompt_and_its_continuation_make_no_copy_together():
    model = chain(
        {"\n": "e", "e": " ", " ": "fg", "f": ".", "g": ".", ".": "\n"} | dict.fromkeys("abcd", " "),
        "a b c d e f.\ng",
    )
    assert set(model.sample("a b c d e", count=20, length=3, seed=0)) == {" g."}


def test_a_small_corpus_leads_a_network_that_knows_nothing_along_its_words():
    corpus = "A cat sat at a mat.\nA man sat at a tent.\nA cat met a man at sea.\nTen men sat."
    letters = "".join(set(corpus))
    babbler = chain(dict.fromkeys(letters, letters), corpus)
    (drafts,) = babbler.drafter.draft([Start()], 96, SamplingOptions(length=40, seed=0))
    best = max((draft for draft in drafts if draft.is_whole), key=lambda draft: draft.score)
    assert len(words(best.text)) > 3 and not babbler.fingerprints.copied(best.text)
    assert set(pairwise(words(best.text))) <= set(pairwise(words(corpus)))
