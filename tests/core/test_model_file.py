import json
import os
import random
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

import rhapsode
from fakes import chain, counted_model, poems
from rhapsode import modelfile
from rhapsode.errors import ModelError

SENTENCE = "And the people went up out of the land, and they came unto the well."


def test_a_format_1_model_opens_whole(cli, model_path, tmp_path):
    """Every release must pass this with the same file and the same figures."""
    shutil.copy(model_path, "alone.h5")
    (tmp_path / "text.txt").write_text(SENTENCE)
    assert json.loads(cli("eval", "alone", "text.txt", "--json").out)["bits_per_char"] == pytest.approx(
        1.2275, abs=1e-3
    )
    model = rhapsode.load("alone")
    assert model.fingerprints.copied("In the beginning God created the heaven and the earth.")
    assert not model.fingerprints.copied(SENTENCE)
    assert model.fingerprints.unknown_words("Pharaoh's telephone") == ["telephone"]
    assert model.training.checkpoint.steps > 0 and modelfile.read_optimiser(model_path)


@pytest.mark.parametrize(("name", "bits"), [("format-2.h5", 1.953), ("format-2-base.h5", 2.659)])
def test_a_format_2_model_opens_whole(model_path, name, bits):
    """A character model and a fine-tuned tiny base, each of 300 verses of Genesis as posts."""
    model = rhapsode.load(model_path.with_name(name))
    assert model.score(SENTENCE).bits_per_char == pytest.approx(bits, abs=0.02)
    fingerprints = model.fingerprints
    assert fingerprints.copied("In the beginning God created the heaven and the earth.")
    assert not fingerprints.copied(SENTENCE)
    assert fingerprints.ngrams.run("the", "earth") > 50 and 80 < model.corpus.post_lengths[5] < 140
    assert model.training.sources == ["genesis.jsonl"]
    if model.is_pretrained:
        assert model.training.base.licence == "cc0-1.0" and fingerprints.has_name("noah")
    else:
        assert len(model.letters) and len(model.sample(length=50, seed=0)[0]) == 50


def test_the_file_does_not_hold_the_corpus(model_path):
    assert b"beginning" not in model_path.read_bytes()


def _flipped(data):
    return data[:100_000] + bytes(byte ^ 0xFF for byte in data[100_000:100_008]) + data[100_008:]


@pytest.mark.parametrize(
    "damage", [lambda d: d[: len(d) // 2], lambda d: b"", lambda d: b"Dear Sir\n", _flipped]
)
def test_a_damaged_or_foreign_file_gets_one_line(cli, model_path, tmp_path, damage):
    (tmp_path / "bad.h5").write_bytes(damage(model_path.read_bytes()))
    assert "not a Rhapsode model, or is damaged" in cli("sample", "bad.h5").refusal()


@pytest.mark.parametrize(
    ("attribute", "value", "said"),
    [
        ("layer_names", "dense_1", "Train again"),
        ("rhapsode_format", 3, "Upgrade"),
        ("title", "x", "not a Rhapsode"),
    ],
)
def test_other_hdf5_files_are_told_apart(cli, attribute, value, said):
    with h5py.File("other.h5", "w") as file:
        file.attrs[attribute] = value
    assert said in cli("sample", "other").refusal()


def test_no_damage_goes_unnoticed(tmp_path):
    """A file is refused, or else the damage fell on bytes that nothing reads."""
    path, model = tmp_path / "m.h5", counted_model(poems(20), "subword", 80)
    modelfile.write(path, model, {"0": np.float32(3)})
    whole, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        data = bytearray(whole)
        # HDF5's own structures come first, and are a small part of the file.
        data[rng.randrange(rng.choice([4096, len(data)]))] ^= 1 << rng.randrange(8)
        (damaged := tmp_path / "damaged.h5").unlink(missing_ok=True)
        damaged.write_bytes(data)
        try:
            again = rhapsode.load(damaged)
            assert modelfile.read_optimiser(damaged) == {"0": 3}
        except ModelError:
            refused += 1
            continue
        assert (again.encoding, again.corpus, again.training) == (
            model.encoding,
            model.corpus,
            model.training,
        )
        np.testing.assert_equal(again.fingerprints.arrays(), model.fingerprints.arrays())
        for ours, theirs in zip(again.network.layers, model.network.layers, strict=True):
            np.testing.assert_equal(ours.weights, theirs.weights)
    assert refused > 200


def test_what_a_killed_writer_left_is_removed_by_the_next(tmp_path):
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    dead, living = (tmp_path / f".other.h5.{pid}.part" for pid in (gone.pid, os.getppid()))
    dead.touch()
    living.touch()
    modelfile.write(tmp_path / "m.h5", chain({"\n": "a", "a": "a"}), {})
    assert (dead.exists(), living.exists()) == (False, True)


def test_a_missing_model_names_the_way_to_make_one(cli):
    assert "make train" in cli("sample", "models/kjv").refusal()


def test_a_failed_save_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "m.h5"
    modelfile.write(path, chain({"\n": "a", "a": "a"}), {})
    with pytest.raises(AttributeError):
        modelfile.write(path, chain({"\n": "b", "b": "b"}), {"unwritable": object()})
    assert rhapsode.load(path).sample(length=3, invent_words=True) == ["aaa"]
    assert list(tmp_path.iterdir()) == [path]
