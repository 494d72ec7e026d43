import math
import os
import re
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import rhapsode
from fakes import chain
from rhapsode.network.network import log_softmax, prefilled
from rhapsode.sampling import sampler
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.rng import Rng
from rhapsode.text.normalising import BOUNDARY

ABC = {"\n": "a", "a": "b", "b": "c", "c": "a"}


@pytest.fixture(scope="module")
def model(model_path):
    return rhapsode.load(model_path)


def test_only_the_continuation_is_given():
    assert chain(ABC).sample("ab", length=7, invent_words=True) == ["cabcabc"]


def test_prompts_are_taken_in_turn():
    assert chain(ABC).sample(["a", "cab"], count=3, length=2, invent_words=True) == ["bc", "ca", "bc"]


def test_a_space_after_the_prompt_is_not_written_again():
    spaced = chain({"\n": "a", "a": "a ", " ": "b", "b": "b"})
    assert spaced.sample("a ", count=9, length=3, invent_words=True) == ["bbb"] * 9


def test_a_prompt_may_end_in_part_of_a_known_word_and_a_space(model):
    assert [len(text) for text in model.sample("I have a cat ", count=4, length=40, seed=0)] == [40] * 4


def test_draws_follow_the_odds_at_the_temperature():
    logits = np.log(np.tile(np.float32([0.6, 0.3, 0.1]), (40_000, 1)))
    scores = sampler.scale_logits(logits, np.full(40_000, 0.5, np.float32), 1.0)
    shares = np.bincount(sampler.draw(scores, Rng(0))) / 40_000
    assert shares == pytest.approx(np.array([36, 9, 1]) / 46, abs=0.01)


def test_draws_follow_the_odds_in_a_large_vocabulary():
    scores = np.full((20_000, 300), -np.inf, np.float32)
    scores[:, [0, 63, 64, 299]] = np.log([0.25, 0.5, 0.75, 1])
    counts = Counter(sampler.draw(scores, Rng(0)).tolist())
    shares = {token: count / 20_000 for token, count in counts.items()}
    assert shares == pytest.approx({0: 0.1, 63: 0.2, 64: 0.3, 299: 0.4}, abs=0.012)


def test_top_p_keeps_the_fewest_tokens_that_reach_it():
    logits = np.log(np.tile(np.float32([0.15, 0.5, 0.05, 0.3]), (2000, 1)))
    scores = sampler.scale_logits(logits, np.ones(2000, np.float32), 0.7)
    assert set(sampler.draw(scores, Rng(0)).tolist()) == {1, 3}


def test_words_are_spelt_as_in_the_corpus():
    babbler = chain(dict.fromkeys("\n cat", "cat "), corpus="cat tact")
    [text] = babbler.sample(length=400, seed=0)
    assert set(text.split()[:-1]) == {"cat", "tact"}
    assert set(babbler.sample(length=400, seed=0, invent_words=True)[0].split()) - {"cat", "tact"}


def test_an_apostrophe_does_not_join_two_words_into_a_new_one():
    babbler = chain({"\n": "a", " ": "a", "a": "'t", "t": "' ", "'": "as ", "s": " "}, corpus="at at's a")
    assert set(babbler.sample(length=600, seed=0)[0].split()[:-1]) == {"at", "at's", "at'", "a'"}


def test_a_seed_may_break_off_at_an_apostrophe():
    babbler = chain({"\n": "a", " ": "a", "a": "t", "t": "' ", "'": "as", "s": " "}, corpus="at at's")
    assert set(babbler.sample("at'", count=20, length=2, seed=0)) == {"s "}


def test_a_name_keeps_its_capital():
    babbler = chain({"\n": "Aa", " ": "Aa", "A": "n", "a": "n", "n": "n "}, corpus="Ann an")
    assert set(babbler.sample(length=400, seed=0)[0].split()[:-1]) == {"Ann", "an", "An"}


def test_a_list_of_names_gives_new_names_with_no_seed():
    names = chain(
        {"\n": "AB", "A": "d", "B": "d", "d": "aio", **dict.fromkeys("aio", "\n")},
        "Ada\nBdo",
        is_word_list=True,
    )
    assert set(names.sample(length=400, seed=0)[0].split()) == {"Adi", "Ado", "Bda", "Bdi"}


def test_a_model_that_can_only_copy_writes_nothing():
    parrot = chain({"\n": "N", "N": "o", "o": ".", ".": "\n"}, corpus="No.")
    assert parrot.sample(count=2, length=50) == ["", ""]


def test_a_boundary_is_printed_as_two_blank_lines_never_as_nul():
    posts = chain({BOUNDARY: "a", "a": "b", "b": BOUNDARY}, has_documents=True)
    assert posts.sample(length=12, invent_words=True) == ["ab\n\n\nab\n\n\nab"]


def test_verses_are_counted(model):
    texts = model.sample(count=32, seed=0)
    numbers = [[re.match(r"(\d+)\. ", line) for line in text.split("\n")] for text in texts]
    steps = Counter(int(b[1]) - int(a[1]) for each in numbers for a, b in pairwise(each) if a and b)
    assert set(steps) == {1} and steps[1] > 50


def test_a_seed_repeats_and_another_differs(model):
    first = model.sample(count=30, length=60, seed=1)
    assert first == model.sample(count=30, length=60, seed=1)
    assert first != model.sample(count=30, length=60, seed=2)
    assert len(set(first)) == 30


@pytest.mark.parametrize("temperature", [0, 1e-30, 0.01, 5, 1000])
def test_any_temperature_is_stable(model, temperature):
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        texts = model.sample("And he", count=3, length=200, temperature=temperature, top_p=0.9, seed=0)
    assert [len(text) for text in texts] == [200] * 3


def test_temperature_zero_is_greedy(model):
    texts = [text for seed in (1, 2) for text in model.sample("And he", 2, 300, temperature=0, seed=seed)]
    assert len(set(texts)) == 1


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--temperature", -1),
        ("--temperature", "nan"),
        ("--top-p", 0),
        ("--count", 0),
        ("--length", 10**9),
        ("--seed", -1),
    ],
)
def test_an_impossible_setting_is_refused(cli, model_path, option, value):
    assert "Give" in cli("sample", model_path, f"{option}={value}").refusal()


def test_a_seed_that_the_model_cannot_read_gets_one_note(cli, model_path):
    ran = cli("sample", model_path, "--prompt", "Žluťoučký 🐴", "--count", 3, "--length", 40, "-0")
    assert [len(text) for text in ran.out.split("\0")] == [40, 40, 40, 0]
    assert ran.status == 0 and ran.err.count("\n") == 1 and "🐴" in ran.err


def test_the_console_prompt_continues_each_line(cli, model_path):
    ran = cli("sample", model_path, "--interactive", "--length", 30, "-0", stdin="And Moses\nBut the\n")
    assert [text[:7] for text in ran.out.split("\0")] == ["And Mos", "But the", ""]


def test_a_reader_that_leaves_early_gets_a_quiet_exit(model_path):
    command = [sys.executable, "-m", "rhapsode", "sample", model_path, "--count", "200", "--length", "500"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_predict_gives_31_samples_from_any_folder_without_tensorflow(model_path, tmp_path):
    (tmp_path / "seeds.txt").write_text("And Moses\n\nThe king\n")
    launcher = model_path.parents[2] / "train-rnn.py"
    ran = subprocess.run(
        [launcher, "--predict", model_path.with_suffix(""), "seeds.txt", "--with-seed", "--seconds=0.5"],
        cwd=tmp_path,
        capture_output=True,
        check=True,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    *samples, rest = ran.stdout.decode().split("\0")
    assert rest == "" and len(samples) == 31
    assert all(text.startswith("And Moses") and len(text) == 9 + 1024 for text in samples[::2])
    assert all(text.startswith("The king") for text in samples[1::2])
    assert b"numpy" in ran.stderr and not re.search(b"tensorflow|keras", ran.stderr)


def test_every_character_is_charged_for():
    coin = chain(dict.fromkeys("\nab", "ab"))
    for size in (1, 511, 1024, 70_001):  # One stream and many.
        score = coin.score("".join(np.random.default_rng(size).choice(["a", "b"], size)))
        assert (score.bits_per_char, score.characters) == (pytest.approx(1, abs=1e-5), size)


def test_an_unknown_character_is_charged_for_its_spelling():
    score = chain(dict.fromkeys("\nab", "ab")).score("abž")
    assert score.bits_per_char * 3 == pytest.approx(3 + 30 / math.log(2) + math.log2(0x110000), abs=0.01)
    assert score.unknown_share == pytest.approx(1 / 3)


def test_streams_score_as_one_reading_from_the_start_does(model):
    text = model.sample(length=4000, seed=0)[0].strip()
    ids = model.encoding.encode(text).astype(int)
    logits = model.network.start(1).step(np.array([[model.opening, *ids[:-1]]]))
    nats = np.log(np.exp(logits[0]).sum(1)) - logits[0, np.arange(len(ids)), ids]
    assert model.score(text).bits_per_char == pytest.approx(nats.mean() / math.log(2), abs=0.005)


@pytest.mark.parametrize("prompt", ["", "And Moses", "And Moses "])
def test_log_probabilities_come_back_with_a_sample_and_survive_a_rewind(model, prompt):
    options = SamplingOptions(length=400, temperature=0.3, seed=0)
    samples = model.generate(prompt, 4, options, scored=True)
    assert [each.text for each in samples] == model.sample(prompt, 4, 400, 0.3, seed=0)
    for sample in samples:
        ids = [model.opening, *model.encoding.encode(prompt + sample.text).tolist()]
        logits = model.network.start(1).step(np.array([ids[:-1]]))[0]
        logits[:, model.unprintable] = -np.inf
        expected = log_softmax(logits)[np.arange(len(logits)), ids[1:]][len(prompt) :]
        assert sample.log_probs[1:] == pytest.approx(expected[1:].tolist(), abs=1e-3)


def test_a_row_can_be_marked_rewound_forked_and_dropped(model):
    def after(text):
        return prefilled(model.network, [model.encoding.encode(text).tolist()]).step(space)

    space = model.encoding.encode(" ")[None]
    state = prefilled(model.network, [model.encoding.encode(each).tolist() for each in ("A", "And he", "A")])
    state.step(np.array([model.encoding.encode(each) for each in ("nd", "re", "ll")]))
    state.mark(2)
    fork = state.fork([1])
    state.step(space.repeat(3, 0))
    state.drop([0])
    state.rewind(0)
    state.rewind(1)
    np.testing.assert_allclose(state.step(space.repeat(2, 0)), [*after("And he"), *after("All")], atol=1e-4)
    np.testing.assert_allclose(fork.step(space), after("And here"), atol=1e-4)
