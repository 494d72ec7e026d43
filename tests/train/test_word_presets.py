import itertools

import numpy as np
import pytest

import rhapsode
from fakes import plan_of, poems
from rhapsode.errors import UsageError
from rhapsode_train import vectors
from rhapsode_train.batches import Batch

GLOVE = "the 0.5 -1 2\n. . . 9 9 9\nNight 7 7 7\nnight 1 2 3\nSea 4 5 6\ncafé 1e-1 0 0\n"


def trainer_for(preset, text, **options):
    from rhapsode_train.nets.trainer import Trainer

    plan = plan_of(text, preset, None, **options)
    return Trainer(plan, np.random.default_rng(0)), plan.encoding


def test_the_character_bilstm_has_its_published_size():
    trainer, encoding = trainer_for("bilstm-char", "abcdefghijklmnopqrstuvwxy \n")
    assert (len(encoding.pieces), sum(trainer.parameters())) == (29, 345_117)


def test_the_word_bilstm_has_its_published_size():
    text = " ".join(map("".join, itertools.product("abcfhjkmop", repeat=3)))
    trainer, _ = trainer_for("bilstm-word", text, vocabulary=564)
    assert sum(trainer.parameters()) == 165_172


def test_bard_learns_to_favour_rhymes_alike_in_keras_and_numpy():
    ends = [("night", "light"), ("day", "way"), ("sea", "tree"), ("snow", "glow")]
    order = np.random.default_rng(0).integers(len(ends), size=64)
    text = "".join(f"a b c d {ends[n][0]}\na b c d {ends[n][1]}\n" for n in order)
    # Two tokens of context: only the features reach back to the line before.
    trainer, encoding = trainer_for("bard", text, width=8, layers=1, heads=1, context=2, batch_size=16)
    ids = np.append(encoding.encode(text), 0)
    batch = Batch(ids[:-1].reshape(16, -1), ids[1:].reshape(16, -1), np.ones(16, bool))
    for _ in range(60):
        trainer.train_step(batch, 0.01)
    network = trainer.network()
    logits = network.start(16).step(batch.inputs)
    np.testing.assert_allclose(logits, trainer.logits(batch), atol=2e-3)
    assert (logits.argmax(-1) == batch.targets)[:, 10::12].all()


def test_frozen_vectors_come_through_training_unchanged(cli, tmp_path):
    (tmp_path / "poems.txt").write_text("\n\n\n".join(poems(30)))
    (tmp_path / "glove.txt").write_text(GLOVE, "utf-8")
    options = ["--preset", "word-lstm", "--width", 12, "--epochs", 0.1, "--vectors", "glove.txt"]
    assert cli("train", "m", "poems.txt", *options, "--freeze-vectors").status == 0
    model = rhapsode.load(tmp_path / "m")
    assert model.network.layers[0].weights["table"][model.encoding.ids[" night"]].tolist() == [1, 2, 3]


def test_vectors_are_trained_unless_frozen(tmp_path):
    (path := tmp_path / "glove.txt").write_text(GLOVE, "utf-8")
    trainer, encoding = trainer_for("word-lstm", "the night", width=6, vectors=path)
    assert trainer.parameters()[0] == 3 * len(encoding.pieces)


@pytest.mark.parametrize(
    "data",
    [GLOVE.encode(), GLOVE.replace("\n", " \r\n").encode("utf-8-sig"), f"6 3\n{GLOVE}".encode("utf-16")],
)
def test_vectors_are_read_however_they_were_saved(tmp_path, data):
    (path := tmp_path / "glove.txt").write_bytes(data)
    table, found = vectors.table(path, [" the", " night", " sea", " café", ".", "\n"])
    assert found == 4
    np.testing.assert_allclose(table[:4], [[0.5, -1, 2], [1, 2, 3], [4, 5, 6], [0.1, 0, 0]])
    assert table[4:].all()


@pytest.mark.parametrize(
    ("text", "says"),
    [("the 1 2\nsea 1\n", "Line 2"), ("the 1 2\nsea 1 nan\n", "Line 2"), ("der 1 2\n", "none of the")],
)
def test_faulty_vectors_are_refused(tmp_path, text, says):
    (path := tmp_path / "glove.txt").write_text(text)
    with pytest.raises(UsageError, match=says):
        vectors.table(path, [" the", " sea"])


@pytest.mark.parametrize("text", [None, "", "Not vectors at all.\n"])
def test_a_file_that_is_no_vectors_is_refused_before_the_corpus_is_read(cli, tmp_path, text):
    if text is not None:
        (tmp_path / "glove.txt").write_text(text)
    ran = cli("train", "m", "missing.txt", "--preset", "word-lstm", "--vectors", "glove.txt")
    assert "glove.txt" in ran.refusal()
