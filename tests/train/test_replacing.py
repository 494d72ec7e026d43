"""A good model is never lost."""

import json
import shutil
import signal
from pathlib import Path

import pytest

import rhapsode
from fakes import poems
from rhapsode import modelfile
from rhapsode.__main__ import main

OPTIONS = ["--encoding", "onehot", "--width", "32", "--seed", "0", "--learning-rate", "0.02"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    (folder / "posts.jsonl").write_text("".join(json.dumps({"text": each}) + "\n" for each in poems(100)))
    assert main(["train", str(folder / "m"), str(folder / "posts.jsonl"), "--epochs", "4", *OPTIONS]) == 0
    return folder


@pytest.fixture
def good(trained, cli):
    shutil.copytree(trained, ".", dirs_exist_ok=True)
    return Path("m.h5").read_bytes()


def test_a_finished_model_has_no_optimiser(good):
    assert modelfile.read_optimiser(Path("m.h5")) == {}


def test_an_interrupted_run_leaves_the_old_model_and_resume_takes_it_up(cli, good, monkeypatch):
    from rhapsode_train.nets.trainer import Trainer

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_step", lambda *_: signal.raise_signal(signal.SIGINT) or 1.0)
        ran = cli("train", "m", "posts.jsonl", "--force", "--epochs", 4, *OPTIONS)
    assert (ran.status, Path("m.h5").read_bytes()) == (130, good) and "m.h5 is as it was" in ran.err
    assert (
        "Going on from step 1 of m.next.h5" in cli("train", "m", "posts.jsonl", "--resume", "--epochs", 6).err
    )
    assert rhapsode.load("m").training.history[0].steps == 1
    assert sorted(each.name for each in Path().iterdir()) == ["m.h5", "posts.jsonl"]


def test_a_clearly_worse_model_replaces_the_old_only_by_force(cli, good):
    ran = cli("train", "m", "posts.jsonl", "--update", "--epochs", 0.1, *OPTIONS)
    assert (ran.status, Path("m.h5").read_bytes()) == (1, good) and "m.h5 stays" in ran.err
    assert Path("m.rejected.h5").exists() and not Path("m.next.h5").exists()
    assert cli("train", "m", "posts.jsonl", "--force", "--epochs", 0.1, *OPTIONS).status == 0
    assert rhapsode.load("m").training.checkpoint.epochs < 1 and not Path("m.next.h5").exists()
