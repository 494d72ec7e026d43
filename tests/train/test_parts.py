"""The parts of training that need no Keras."""

from itertools import islice, pairwise

import numpy as np
import pytest

from rhapsode_train import batches, features
from rhapsode_train.facts import facts_of
from rhapsode_train.held_out import split
from rhapsode_train.schedule import Schedule
from rhapsode_train.sizing import Scale, default_settings


def test_the_five_numbers():
    alphabet = ["a", "A", "é", "b", "C", "c", "7", "\0", ".", ""]
    assert features.table(alphabet).tolist() == [
        [0.5, 0, 0, 0, 0],
        [0.5, 0, 0, 0, 1],
        [1, 0, 0, 0, 0],
        [0, 0.5, 0, 0, 0],
        [0, 1, 0, 0, 1],
        [0, 1, 0, 0, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, 0.5, 0],
        [0, 0, 0, 1, 0],
        [0, 0, 0, 0, 0],
    ]


@pytest.mark.parametrize(
    ("characters", "kind"),
    [
        ("aYýůØÆάΩяЁї", features.VOWEL),
        ("břßŁβжй中あש", features.CONSONANT),
        ("0٣", features.NUMERAL),
        (" \n\0🐴„", features.OTHER),
    ],
)
def test_classes_in_any_script(characters, kind):
    assert {features.class_of(each) for each in characters} == {kind}


def test_new_characters_leave_the_old_numbers_alone():
    old = features.table(list("aubz."))
    new = features.table(list("aubz.eěcžB5"), old)
    assert (new[:5] == old).all()
    assert len(np.unique(new, axis=0)) == 11


def test_streams_go_on_until_they_jump_and_cover_the_text():
    ids = np.arange(1, 4097)
    taken = list(islice(batches.streams(ids, 4, 8, 4, 0, np.random.default_rng(0)), 140))
    for before, batch in pairwise(taken):
        assert (batch.targets == batch.inputs % 4096 + 1).all()
        assert (batch.inputs[:, 0] == before.targets[:, -1])[~batch.fresh].all()
    assert len(np.unique([batch.inputs for batch in taken])) > 0.97 * 4096


def test_windows_do_not_cross_documents():
    batch = next(batches.windows(np.array([1, 2, 0, 3, 4, 5]), 200, 3, np.random.default_rng(0)))
    seen = {
        (*window, *target)
        for window, target in zip(batch.inputs.tolist(), batch.targets.tolist(), strict=True)
    }
    assert {(0, 0, 0, 3), (0, 0, 3, 4), (0, 3, 4, 5)} <= seen


def test_held_out_text_comes_from_across_the_corpus_and_is_not_trained_on():
    lines = [f"This is line {number} of the book.\n" for number in range(5000)]
    parts = split(["".join(lines)], facts_of(["".join(lines)], "prose"), 0)
    held, trained = (texts[0].splitlines(keepends=True) for texts in (parts.held_out, parts.training))
    assert sorted(held + trained) == sorted(lines)
    assert 200 < len(held) < 300 and lines.index(held[0]) < 600 and lines.index(held[-1]) > 4400


def test_documents_are_held_out_whole():
    posts = [f"Post number {number} is about the weather." for number in range(200)]
    facts = facts_of(posts, "posts")
    parts = split(posts, facts, 0.1)
    assert facts.has_documents and len(parts.held_out) == 20
    assert sorted(parts.held_out + parts.training) == sorted(posts)


def test_a_corpus_that_grows_holds_out_the_same_documents_again():
    posts = [f"Post number {number} is about the weather." for number in range(2200)]
    old, new = (split(each, facts_of(each, "posts"), 0, 2000) for each in (posts[:2000], posts))
    assert len(new.held_out) > 40 and not set(new.held_out) & set(old.training)


def test_rows_for_a_base_start_at_a_document_and_cover_the_text():
    ids = np.arange(1, 4001)
    ids[19::20] = 0
    taken = np.concatenate(
        [each.inputs for each in islice(batches.documents(ids, 2, 64, 0, np.random.default_rng(0)), 34)]
    )
    assert (taken[:, 0] == 0).mean() > 0.95 and len(np.unique(taken)) > 0.98 * 3800


def test_one_long_document_among_short_ones_is_learnt():
    for place in range(30):
        posts = [f"Post number {number} is about the weather." for number in range(29)]
        posts.insert(place, "A whole book. " * 2000)
        assert 0 < sum(map(len, split(posts, facts_of(posts, "posts"), 0).held_out)) < 1000


def test_a_folder_that_cannot_hold_the_model_is_refused(cli, tmp_path):
    (tmp_path / "text.txt").write_text("Words enough. " * 100)
    assert "cannot be written in text.txt" in cli("train", "text.txt/m", "text.txt").refusal()


def test_what_is_noticed_about_a_corpus():
    verses = facts_of(["".join(f"{n}. And so it was.\n" for n in range(1, 99))], "prose")
    names = facts_of(["".join(f"Name{chr(97 + n % 26)}\n" for n in range(99))], "prose")
    assert (verses.counts_lines, verses.is_word_list, verses.has_documents) == (True, False, False)
    assert (names.counts_lines, names.is_word_list) == (False, True)


def test_the_rate_rises_then_falls_to_zero_as_the_time_runs_out():
    now = [0.0]
    schedule, rates = Schedule(110, 10**9, lambda: now[0]), []
    now[0] = 9  # Compiling counts against the time.
    while schedule.progress < 1:
        rates.append(schedule.rate(1.0, warmup=5))
        now[0] += 1
        schedule.stepped()
    assert now[0] == 110
    assert rates[0] == 0.2 and max(rates) > 0.95 and rates[51] == 0.5 and rates[-1] == pytest.approx(0.01)


def test_less_text_gets_a_smaller_and_more_regularised_model():
    small, large = (default_settings(Scale(size, 300, "features")) for size in (150_000, 4_000_000))
    assert (
        small.width < large.width
        and small.dropout > large.dropout
        and small.weight_decay > large.weight_decay
    )


def test_more_time_or_a_gpu_gets_a_larger_model():
    scales = [
        Scale(40_000_000, 12, "subword"),
        Scale(40_000_000, 300, "subword"),
        Scale(40_000_000, 300, "subword", gpu=True),
    ]
    brief, usual, gpu = (default_settings(scale).width for scale in scales)
    assert brief < usual < gpu


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--minutes", "0"], "above 0"),
        (["--minutes", "1", "--epochs", "1"], "one of them"),
        (["--preset", "gpt"], "Choose from: default, original"),
        (["--preset", "original", "--encoding", "word"], "Use features"),
        (["--heads", "2"], "--heads does not apply"),
        (["--preset", "transformer", "--cell", "gru"], "--cell does not apply"),
        (["--vocabulary", "500"], "--vocabulary does not apply"),
        (["--dropout", "1.5"], "from 0 to 0.9"),
        (["--resume", "--force"], "Leave out"),
        (["--resume"], "There is no model"),
        ([], "at least 500"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(cli, tmp_path, options, said):
    (tmp_path / "short.txt").write_text("Forty characters are not nearly enough..")
    assert said in cli("train", "m", "short.txt", *options).refusal()
    assert not list(tmp_path.glob("*.h5"))


def test_a_name_that_is_taken_is_refused(cli, tmp_path):
    (tmp_path / "m.h5").write_bytes(b"precious")
    said = cli("train", "m", "kjv").refusal()
    assert "--resume" in said and "--force" in said
    assert (tmp_path / "m.h5").read_bytes() == b"precious"
