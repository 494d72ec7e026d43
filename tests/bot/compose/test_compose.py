import itertools
import json
from statistics import median

import pytest

import rhapsode
from fakes import chain, counted_model, poems, scripted
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.compose import NothingToPost, choose_posts, compose
from rhapsode_bot.compose.candidates import CandidatePool
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import X, plain

CORPUS = "The old mill stood idle by the river all that year.\nA new gate was shut.\nNobody came home.\nAnna"
SEEDED = SamplingOptions(seed=0)


@pytest.fixture(scope="module")
def model(model_path):
    return rhapsode.load(model_path)


def saying(samples):
    """A model that gives these samples, over and over."""
    supply = itertools.cycle(samples)
    return scripted(lambda _, count: itertools.islice(supply, count), CORPUS)


def posts(model, limit=X, **options):
    return compose(model, [limit], Guards(), **options)


def test_the_corpus_s_words_and_phrases_are_preferred():
    texts = [
        "The glorp stood by the old gate.",
        "The gate the idle by year stood.",
        "The old gate was shut by the river.",
    ]
    assert posts(saying([f"{text}\nTh" for text in texts])) == texts[2:]


def test_a_post_that_stammers_is_a_last_resort():
    stammer = "The gate stood by the the old mill."
    assert posts(saying([f"{stammer}\n", "The gate stood by the old mill.\n"])) == [
        "The gate stood by the old mill."
    ]
    assert posts(saying([f"{stammer}\n"])) == [stammer]


def test_posts_start_differently_from_each_other_and_from_recent_ones():
    alike = ["The old mill was shut all that year.", "The old mill stood by the river."]
    other = "A new mill stood idle."
    model = saying([f"{text}\n" for text in (*alike, other)])
    assert posts(model)[0] in alike
    assert posts(model, count=2)[1] == other
    assert len(posts(model, count=5)) == 3
    assert choose_posts(model, [X], Guards(), recent=["The old mill fell."])[0].text == other


def test_a_harmful_post_gives_way_and_only_those_about_to_leave_are_read(monkeypatch):
    asked = []

    def harms(_, texts):
        asked.extend(texts)
        return ["reads as a threat" if "shut" in text else None for text in texts]

    monkeypatch.setattr(Guards, "harms", harms)
    texts = ["The old gate was shut by the river.", "Nobody came by the mill all year.", "Zub zub."]
    assert posts(saying([f"{text}\n" for text in texts])) == [texts[1]]
    assert asked == texts[:2]
    with pytest.raises(NothingToPost, match="reads as a threat"):
        posts(saying([f"{texts[0]}\n"]))


def test_the_prompt_alone_is_no_post():
    with pytest.raises(NothingToPost, match="adds nothing to its prompt"):
        posts(saying([". And so"]), prompt="Anna came", keep_prompt=True)


@pytest.mark.parametrize(
    ("prompt", "gaps"),
    [("And the kin", " ,.;:?!"), ("Привет мир", "\n"), ("And Привет", " "), ("Good day.", " \n")],
)
def test_a_kept_prompt_stays_whole_and_is_added_to(model, prompt, gaps):
    for post in posts(model, count=4, prompt=prompt, keep_prompt=True, options=SEEDED):
        assert post.startswith(prompt) and post[len(prompt)] in gaps
        assert len(post.split()) > len(prompt.split()) + 1


def test_a_reply_is_a_post_of_its_own(model):
    for post in posts(model, count=4, prompt="what of the harvest", options=SEEDED):
        assert "what of" not in post and not post[0].islower() and post[-1] in ".?!)"


def test_a_post_is_one_verse_whatever_the_limit(model):
    found = posts(model, plain(500), count=12, options=SEEDED)
    assert 60 < median(map(len, found)) < 150
    assert sum("\n" not in post for post in found) >= 10


def test_a_limit_below_the_corpus_s_lengths_is_met(model):
    found = posts(model, plain(55), count=2, options=SEEDED, seconds=20)
    assert len(found) == 2 and all(len(post) <= 55 and post[-1] in ".?!" for post in found)


def test_a_model_of_words_composes_stanzas_like_its_corpus():
    found = posts(counted_model(poems()), count=3, options=SEEDED)
    assert len(found) == 3 and all("\n\n" not in post and post[-1] in ".!" for post in found)


def test_a_list_of_names_gives_new_names():
    follows = {"\n": "AB", "A": "d", "B": "d", "d": "aio", **dict.fromkeys("aio", "\n")}
    names = chain(follows, "Ada\nBdo", is_word_list=True)
    assert set(posts(names, count=9, options=SEEDED)) == {"Adi", "Ado", "Bda", "Bdi"}


def test_a_model_that_memorised_its_corpus_is_told_so():
    parrot = chain({"\n": "N", "N": "o", "o": ".", ".": "\n"}, corpus="No.")
    with pytest.raises(NothingToPost, match="The model is copying"):
        posts(parrot)


def test_json_says_why_a_post_was_chosen(cli, model_path):
    (post,) = json.loads(cli("compose", model_path, "--json", "--seed", 1).out)
    assert post["text"] == cli("compose", model_path, "--seed", 1).out.strip()
    assert post["score"] == pytest.approx(sum(post["terms"].values()), abs=0.05)
    assert post["terms"]["sense"] > 0 and post["drafts"] > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--seconds", "nan"], "Give from 0"), (["--syllables", "5,7,5", "--rhyme", "AB"], "5,7,5 differ")],
)
def test_compose_refuses_an_impossible_option(cli, model_path, arguments, cause):
    assert cause in cli("compose", model_path, *arguments).refusal()


def test_a_prompt_that_no_post_may_hold_is_refused_at_once(cli):
    assert "--prompt: it mentions someone" in cli("compose", "unread", "--prompt", "@bob hi").refusal()


def test_an_argument_too_many_is_named(cli):
    assert 'no place for "3"' in cli("compose", "unread", "3").refusal()


def test_a_stanza_is_posted_whole_or_not_at_all():
    stanza = "The mill was old,\nThe gate was new,"
    assert posts(saying([stanza + "\n"]), options=SamplingOptions(rhyme="AB")) == [stanza]
    with pytest.raises(NothingToPost, match="stanza over the limit"):
        posts(saying([stanza]), plain(30), options=SamplingOptions(rhyme="AB"))
    with pytest.raises(NothingToPost, match="mentions someone"):
        posts(saying([stanza + "\nSaid @anna"]), options=SamplingOptions(syllables=4))


def test_compose_prints_posts_that_fit_and_repeats_with_a_seed(cli, model_path):
    first, again = (
        cli("compose", model_path, "--count", 3, "--for", "x", "--seed", 1, "-0") for _ in range(2)
    )
    printed = first.out.split("\0")[:-1]
    assert first == again
    assert len(set(printed)) == 3
    assert all(X.fits(post) and post[-1] in ".?!)" for post in printed)


def test_compose_refuses_a_count_of_nothing(cli, model_path):
    assert "Ask for 1 to" in cli("compose", model_path, "--count", 0).refusal()


def test_a_chapter_mark_is_posted_only_above_a_first_verse():
    pool = CandidatePool([X], Guards())
    assert pool.objection_to_whole("(7)\n1. He rose.", is_stanza=False) is None
    assert pool.objection_to_whole("(7)\n9. He rose.", is_stanza=False)


def test_a_search_that_runs_late_makes_do_unless_it_has_a_seed(model_path):
    def drafts(seed):
        options = SamplingOptions(seed=seed)
        slow = itertools.count(step=1000).__next__
        [choice] = choose_posts(
            rhapsode.load(model_path), [X], Guards(), options=options, seconds=200, clock=slow
        )
        return choice.drafts

    assert drafts(None) < 0.6 * drafts(0)
