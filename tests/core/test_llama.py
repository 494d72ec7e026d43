"""A pretrained base in the core: its logits, its cache and its tokens."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rhapsode import evaluator
from rhapsode.network.llama import network as llama
from rhapsode.network.llama.quantised import in_floats, quantised
from rhapsode.network.network import log_softmax, prefilled
from rhapsode_train import bases
from tiny_base import reference_logits, write_base


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    write_base(folder := tmp_path_factory.mktemp("base"))
    return bases.load(str(folder))


@pytest.fixture(scope="module")
def network(base):
    return llama.Llama(base.layers)


@pytest.mark.parametrize("changes", [{}, {"tie_word_embeddings": False, "bos_token_id": 5, "shards": 3}])
def test_logits_are_a_llamas_whether_read_at_once_or_by_steps(tmp_path, changes):
    tensors = write_base(tmp_path, **changes)
    base = bases.load(str(tmp_path))
    network, end = llama.Llama(base.layers), base.encoding.end_of_text
    ids = [0, *range(40, 80)]
    expected = reference_logits(tensors, [changes.get("bos_token_id", end), *ids[1:]])
    expected[:, [0, end]] = expected[:, [end, 0]]
    np.testing.assert_allclose(network.start(1).step(np.array([ids]))[0], expected, atol=1e-4)
    state = network.start(2)
    stepped = [state.step(np.array([[token], [7]]))[0, 0] for token in ids]
    np.testing.assert_allclose(stepped, expected, atol=1e-4)


def test_any_run_of_marks_rewinds_forks_and_drops_leaves_each_row_its_own_text(network):
    rng = np.random.default_rng(0)
    rows = [[0, *rng.integers(1, 200, size).tolist()] for size in (0, 3, 9, 1, 20, 5)]
    state, marks = prefilled(network, rows), list(map(len, rows))
    for step in range(40):
        row = int(rng.integers(len(rows)))
        if step % 10 == 9:
            gone = sorted({0, row})
            state.drop(gone)
            rows, marks = ([each for n, each in enumerate(own) if n not in gone] for own in (rows, marks))
        elif step % 20 == 15:
            chosen = rng.integers(len(rows), size=7).tolist()
            state, rows = state.fork(chosen), [[*rows[n]] for n in chosen]
            marks = list(map(len, rows))
        elif step % 3 == 0:
            state.mark(row)
            marks[row] = len(rows[row])
        else:
            state.rewind(row)
            del rows[row][marks[row] :]
        tokens = rng.integers(1, 200, (len(rows), 1))
        for own, token, logits in zip(rows, tokens.tolist(), state.step(tokens), strict=True):
            own += token
            np.testing.assert_allclose(logits[0], network.start(1).step(np.array([own]))[0, -1], atol=1e-4)


def test_a_long_row_keeps_its_end_and_can_still_be_rewound(network):
    state = prefilled(network, [[0, 5, 6]] * network.most_rows)
    first = state.step(np.full((network.most_rows, 1), 7))
    for token in range(150):
        last = state.step(np.full((network.most_rows, 1), token + 1))
    state.rewind(3)
    assert np.isfinite(last).all()
    np.testing.assert_allclose(state.step(np.full((network.most_rows, 1), 7))[3], first[3], atol=1e-4)


def test_a_text_longer_than_the_cache_is_scored_whole(base, network):
    score = evaluator.score(network, base.encoding, "Xylophones, quays.\0" * 100, 0)
    assert score.tokens == 1900 and 8 < score.bits_per_char < 11  # It knows nothing of its 330 tokens.


def test_eight_bits_keep_a_matrix_of_any_scale():
    matrix = np.random.default_rng(0).normal(size=(5, 128)) * [[1], [1e-4], [0], [300], [0.02]]
    stored = quantised("m", matrix)
    assert (np.abs(in_floats(stored, "m") - matrix) <= np.abs(matrix).max(1, keepdims=True) / 200).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(["the", " ", " boat", "\0", "\n", "ž", "🐴", "<|end|>", "!", "水"])).map("".join)
)
def test_the_corpuss_text_comes_back_exactly(base, text):
    encoding = base.encoding.extended(text)
    ids = encoding.encode(text).tolist()
    assert encoding.decode(ids) == text and ids.count(0) == text.count("\0")


def test_the_real_base_gives_the_log_probabilities_that_transformers_does(real_hub):
    try:
        base = bases.load(bases.SMALLER)
    except bases.MissingBase:
        pytest.skip("the Hugging Face hub cannot be reached")
    assert (base.record.licence, base.record.parameters // 10**6) == ("apache-2.0", 134)
    text = "Up betimes, and to my office, where we sat all the morning.\0"
    ids = [0, *base.encoding.encode(text).tolist()]
    logits = llama.Llama(base.layers).start(1).step(np.array([ids[:-1]]))[0]
    ours = log_softmax(logits)[np.arange(len(logits)), ids[1:]]
    # From transformers 5, in float32.
    theirs = [-8.217, -14.615, -6.48, -2.271, -3.292, -5.039, -4.086, -9.674, -2.014,
              -3.931, -3.612, -5.137, -5.51, -2.039, -2.867, -2.217, -7.079]  # fmt: skip
    assert ours.tolist() == pytest.approx(theirs, abs=2e-3)
