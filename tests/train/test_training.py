"""Real training, at a small size, through the command line."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rhapsode
from rhapsode import modelfile
from rhapsode.encodings.characters import Characters
from rhapsode_train import batches, run

ENGLISH = [
    ["The miller", "A shepherd", "My sister"],
    [" found", " sold", " painted"],
    [" the boat", " a lamp", " our door"],
    [" at dawn.", " in May.", " again."],
]
CZECH = [
    ["Žluťoučký kůň", "Příliš starý děda"],
    [" úpěl", " zpíval", " četl"],
    [" ďábelské", " něžné"],
    [" ódy", " písně"],
    [" v řece.", " včera."],
]
QUICK = ["--width", 48, "--seed", 0, "--learning-rate", 0.02]


def write(name, parts, lines, seed=0):
    rng = random.Random(seed)
    text = "".join("".join(map(rng.choice, parts)) + "\n" for _ in range(lines))
    Path(name).write_text(text, encoding="utf-8")
    return text


def bits(cli, model, text):
    return json.loads(cli("eval", model, text, "--json").out)["bits_per_char"]


@pytest.mark.parametrize("encoding", ["features", "onehot", "subword"])
def test_a_model_learns_its_corpus(cli, encoding):
    write("train.txt", ENGLISH, 600), write("test.txt", ENGLISH, 60, seed=1)
    ran = cli("train", "models/m", "train.txt", "--encoding", encoding, "--epochs", 8, *QUICK)
    assert (ran.status, ran.out) == (0, "")
    assert "too little text" in ran.err and "Saved models/m.h5" in ran.err
    assert 0.15 < bits(cli, "models/m", "test.txt") < 0.4  # Four choices of three in 35 characters are 0.18.
    assert not rhapsode.load("models/m").training.running


@pytest.mark.parametrize(("kind", "is_told"), [("verse", True), ("prose", False)])
def test_whoever_trains_on_verse_is_told_at_the_start_how_to_rhyme(cli, kind, is_told):
    write("books.txt", ENGLISH, 60)
    ran = cli("train", "m", "books.txt", "--kind", kind, "--epochs", 1, *QUICK)
    assert ("--encoding subword" in ran.err.partition("Training the")[0]) is is_told


def test_3000_characters_of_several_scripts_with_nuls_train(cli):
    text = write(
        "mixed.txt", [["Привет", "山高", "🐴🐴"], [" мир", "水长"], [" и", "月"], ["。", "!", "?"]], 300
    )
    Path("mixed.txt").write_text(text.replace("!\n", "!\0\n", 3), encoding="utf-8")
    assert cli("train", "m", "mixed.txt", "--epochs", 3, *QUICK).status == 0
    sample = "".join(rhapsode.load("m").sample(count=4, length=200, temperature=2, seed=0))
    assert len(sample) > 200 and set(sample) <= set(text)


def test_a_memorised_corpus_is_never_posted(cli):
    lines = [
        " ".join(
            random.Random(n).sample(["red", "fox", "owl", "ran", "far", "off", "the", "old", "mill", "by"], 8)
        )
        for n in range(4)
    ]
    Path("few.txt").write_text("".join(f"{line.capitalize()}.\n" for line in lines) * 120)
    cli("train", "m", "few.txt", "--epochs", 25, "--dropout", 0, *QUICK)
    assert bits(cli, "m", "few.txt") < 0.05
    assert "cop" in cli("compose", "m", "--temperature", 0.1, "--seed", 0).refusal()
    raw = cli("sample", "m", "--count", 20, "--seed", 0)
    assert "copying its corpus" in raw.err and not any(line in raw.out.lower() for line in lines)


def test_from_extends_the_alphabet_beats_a_fresh_start_and_guards_both_corpora(cli, model_path):
    parts = [[*ENGLISH[0], "Žofie"], *ENGLISH[1:], ["", " 🐴"]]
    write("mine.txt", parts, 60), write("test.txt", parts, 40, seed=1)
    assert cli("train", "tuned", "mine.txt", "--from", model_path, "--epochs", 5, "--seed", 0).status == 0
    tuned, base = rhapsode.load("tuned"), rhapsode.load(model_path)
    assert tuned.unreadable("Žofie 🐴") == [] and base.unreadable("Žofie 🐴") == ["Ž", "🐴"]
    assert bits(cli, "tuned", "test.txt") < bits(cli, model_path, "test.txt") / 3
    assert tuned.fingerprints.copied("In the beginning God created the heaven and the earth.")
    assert "cannot change" in cli("train", "other", "mine.txt", "--from", model_path, "--width", 20).refusal()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_opens_and_resumes_in_an_ascii_locale(cli, stop):
    write("cs.txt", CZECH, 20_000)
    command = [sys.executable, "-m", "rhapsode"]
    env = os.environ | {
        "LC_ALL": "C",
        "PYTHONIOENCODING": "ascii",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    arguments = ["train", "m", "cs.txt", "--epochs", "6", "--width", "32"]
    with subprocess.Popen([*command, *arguments], env=env, stderr=subprocess.PIPE) as process:
        deadline = time.monotonic() + 200
        while not Path("m.h5").exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(stop)
        said = process.stderr.read().decode()
    assert process.returncode == (130 if stop == signal.SIGINT else -9), said
    assert not any(noise in said for noise in ("Traceback", "WARNING", "cuda", "oneDNN", "XLA"))
    stopped = rhapsode.load("m").training
    assert stopped.progress < 1 and stopped.running == (stop == signal.SIGKILL)
    printed = subprocess.run(
        [*command, "sample", "m", "--temperature", "2"], env=env, capture_output=True, check=True
    )
    assert not printed.stdout.decode("utf-8").isascii()

    ran = cli("train", "m", "cs.txt", "--resume", "--epochs", 0.1, "--keep-last", "--keep-optimiser")
    resumed = rhapsode.load("m").training
    assert ran.status == 0 and "afresh" not in ran.err
    assert resumed.history[: len(stopped.history)] == stopped.history
    assert (
        int(modelfile.read_optimiser(Path("m.h5"))["0"])
        == resumed.checkpoint.steps
        > stopped.checkpoint.steps
    )
    write("other.txt", ENGLISH, 100)
    assert "--from" in cli("train", "m", "other.txt", "--resume").refusal()


def test_a_finished_model_learns_more_when_it_is_resumed(cli):
    Path("genesis.txt").write_text(cli("corpus", "text", "kjv").out[:150_000])
    cli("train", "m", "genesis.txt", "--epochs", 2, *QUICK)
    before = rhapsode.load("m").training.checkpoint.held_out_bits
    ran = cli("train", "m", "genesis.txt", "--resume", "--epochs", 2, "--seed", 1)
    assert "turned" not in ran.err and rhapsode.load("m").training.checkpoint.held_out_bits < before - 0.03
    assert "cannot change" in cli("train", "m", "genesis.txt", "--resume", "--held-out", 0.4).err


def test_a_loss_that_becomes_nan_leaves_the_last_good_model(cli):
    write("train.txt", ENGLISH, 300)
    cli("train", "m", "train.txt", "--epochs", 2, *QUICK)
    before = bits(cli, "m", "train.txt")
    ran = cli("train", "m", "train.txt", "--resume", "--epochs", 5, "--learning-rate", 1e30)
    assert ran.status == 1 and "NaN" in ran.err and "last good model stays" in ran.err
    assert bits(cli, "m", "train.txt") == before


def test_training_stops_when_the_held_out_loss_turns(cli):
    write("noise.txt", ["abcdefgh "] * 30, 40)
    ran = cli("train", "m", "noise.txt", "--epochs", 60, "--dropout", 0, *QUICK)
    training = rhapsode.load("m").training
    assert "has turned" in ran.err
    assert (
        training.checkpoint
        == min(training.history, key=lambda each: each.held_out_bits)
        != training.history[-1]
    )


def test_a_seed_gives_the_same_model_on_a_slow_machine(cli, monkeypatch):
    write("noise.txt", ["abcdefgh "] * 30, 40)
    said = {}
    for name, tick in (("fast", 1e-6), ("slow", 1.0)):
        monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=itertools.count(step=tick).__next__))
        said[name] = cli("train", name, "noise.txt", "--epochs", 30, "--dropout", 0, *QUICK).err
    fast, slow = (rhapsode.load(name) for name in said)
    assert said["slow"].count("epoch") > said["fast"].count("epoch")  # It saved more often.
    assert fast.training.checkpoint != fast.training.history[-1]
    assert [each.steps for each in slow.training.history] == [each.steps for each in fast.training.history]
    assert (slow.network.layers[-1].weights["kernel"] == fast.network.layers[-1].weights["kernel"]).all()


def test_settings_made_for_other_keras_work_change_nothing(cli, tmp_path):
    write("train.txt", ENGLISH, 100)
    (tmp_path / ".keras").mkdir()
    (tmp_path / ".keras/keras.json").write_text('{"floatx": "float16", "backend": "torch"}')
    theirs = {"KERAS_BACKEND": "torch", "KERAS_X64_MODE": "off", "TF_DETERMINISTIC_OPS": "1"}
    theirs |= {"HOME": str(tmp_path), "KERAS_HOME": str(tmp_path / ".keras")}
    options = ["train.txt", "--epochs", "0.5", *map(str, QUICK)]
    command = [sys.executable, "-m", "rhapsode", "train", "theirs", *options]
    ran = subprocess.run(command, env=os.environ | theirs, capture_output=True, text=True, check=False)
    assert ran.returncode == 0 and "Warning" not in ran.stderr, ran.stderr
    cli("train", "usual", *options)
    assert bits(cli, "theirs", "train.txt") == pytest.approx(bits(cli, "usual", "train.txt"), rel=0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
@pytest.mark.parametrize("dropout", [0, 0.1])
def test_a_step_too_large_for_the_memory_gets_one_line(cli, dropout):
    write("train.txt", ENGLISH, 100)
    options = (
        f"--width 1024 --batch-size 4096 --context 1024 --dropout {dropout}"  # Over 300 GB, in one piece.
    )
    command = ["sh", "-c", f'ulimit -v 100000000; exec "$0" -m rhapsode train m train.txt {options}']
    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    ran = subprocess.run([*command, sys.executable], env=env, capture_output=True, text=True, check=False)
    assert ran.returncode == 1 and "out of memory. Lower --batch-size" in ran.stderr.splitlines()[-1]


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("RESOURCE_EXHAUSTED: as JAX has it")])
def test_running_out_of_memory_later_leaves_a_finished_model(cli, monkeypatch, error):
    from rhapsode_train.nets.trainer import Trainer

    def learn(*_):
        if Path("m.h5").exists():
            raise error
        return 1.0

    monkeypatch.setattr(Trainer, "train_step", learn)
    write("train.txt", ENGLISH, 100)
    ran = cli("train", "m", "train.txt", "--epochs", 5, *QUICK)
    assert ran.status == 1 and "out of memory. Lower --batch-size" in ran.err.splitlines()[-1]
    assert not rhapsode.load("m").training.running


def test_sigterm_inside_a_step_waits_for_it_and_saves(cli, monkeypatch):
    from rhapsode_train.nets.trainer import Trainer

    monkeypatch.setattr(Trainer, "train_step", lambda *_: signal.raise_signal(signal.SIGTERM) or 1.0)
    write("train.txt", ENGLISH, 100)
    ran = cli("train", "m", "train.txt", "--epochs", 5, *QUICK)
    training = rhapsode.load("m").training
    assert (ran.status, training.checkpoint.steps, training.running) == (130, 1, False)
    assert "Add --resume" in ran.err


def test_batches_of_a_large_corpus_need_little_more_than_its_ids():
    text = "And the evening and the morning were the day.\n" * 200_000
    tracemalloc.start()
    ids = Characters.learn(text).encode(text)
    next(batches.streams(ids, 64, 32, 16, 2, np.random.default_rng(0)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ids.nbytes == len(text) and peak < 3 * len(text)
