"""Fine-tuning a base, from a folder and from a loopback hub."""

import hashlib
import json
import random
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rhapsode
from rhapsode import hub, modelfile
from rhapsode.__main__ import main, train_rnn
from rhapsode.sampling.options import SamplingOptions
from rhapsode_train import bases, resources, run
from rhapsode_train.facts import facts_of
from rhapsode_train.plan import make_plan
from rhapsode_train.request import Request
from tiny_base import COMMIT, hub_of, write_base

PARTS = [
    ["The miller", "The shepherd", "That wife of the miller"],
    [" found", " sold", " painted"],
    [" the boat", " this lamp", " that door"],
    [" and the lamp", " with you", " and sold it", ""],
    [" at dawn.", " again."],
]
POSTS = sorted({"".join(map(random.Random(n).choice, PARTS)) for n in range(150)})


def write_posts(path):
    path.write_text("".join(json.dumps({"text": post}) + "\n" for post in POSTS))
    return path


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """Its base is gone."""
    folder = tmp_path_factory.mktemp("tuned")
    write_base(folder / "base")
    options = ["--base", folder / "base", "--epochs", 12, "--learning-rate", 0.01, "--seed", 0]
    assert main(list(map(str, ["train", folder / "m", write_posts(folder / "posts.jsonl"), *options]))) == 0
    shutil.rmtree(folder / "base")
    return folder / "m.h5"


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a hub that has the tiny base under every name."""
    from huggingface_hub import constants

    def serve(**options):
        write_base(tmp_path / "served")
        url, requests = stack.enter_context(hub_of(tmp_path / "served", **options))
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in {"ENDPOINT": url, "HUGGINGFACE_CO_URL_TEMPLATE": template}.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(bases, "_REVISIONS", {bases.DEFAULT: COMMIT})
        return requests

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """The requests that reach training, which is skipped."""
    requests = []
    monkeypatch.setattr(run, "train", lambda request, *_: requests.append(request) or True)
    write_posts(tmp_path / "posts.jsonl")
    return requests


def test_a_tuned_model_needs_no_other_file_for_any_command(cli, tuned):
    model = rhapsode.load(tuned)
    assert model.is_pretrained and model.training.base.licence == "cc0-1.0"
    scored = json.loads(cli("eval", tuned, tuned.with_name("posts.jsonl"), "--json").out)
    assert scored["bits_per_char"] < 1.5  # Untrained, it is over 3.
    assert len(cli("sample", tuned, "--prompt", "Žofie 🐴", "--length", 12, "-0").out) == 13
    assert not model.fingerprints.copied(cli("compose", tuned, "--seed", 0).out)
    assert cli("report", tuned, "--temperature", 0.7).status == 0
    assert "cc0-1.0" in Path("m-report.html").read_text("utf-8")


def test_resume_goes_on_from_the_merged_weights(cli, tuned):
    shutil.copy(tuned, "m.h5")
    before = rhapsode.load(tuned).training
    options = ["--resume", "--epochs", 1, "--learning-rate", 1e-5, "--keep-last"]
    assert cli("train", "m", tuned.with_name("posts.jsonl"), *options).status == 0
    after = rhapsode.load("m").training
    assert after.base == before.base and after.checkpoint.steps > before.checkpoint.steps
    assert after.checkpoint.held_out_bits == pytest.approx(before.checkpoint.held_out_bits, abs=0.03)


def test_a_loaded_model_outlives_its_file_and_damage_is_found_when_it_is_read(cli, tuned):
    shutil.copy(tuned, "m.h5")
    model = rhapsode.load("m")
    Path("m.h5").unlink()
    assert model.sample(length=20, seed=0) == rhapsode.load(tuned).sample(length=20, seed=0)
    data = bytearray(tuned.read_bytes())
    data[data.index(model.network.layers[1].weights["gate"].tobytes())] ^= 1
    Path("m.h5").write_bytes(data)
    assert "is damaged" in cli("sample", "m").refusal()


@pytest.mark.parametrize("products", ["float32", "bfloat16"])
def test_the_stored_model_gives_the_logits_that_keras_gives(tmp_path, monkeypatch, products):
    from rhapsode_train.nets import llama
    from rhapsode_train.nets.trainer import Trainer

    monkeypatch.setattr(llama, "product_type", lambda: products)
    write_base(tmp_path, tie_word_embeddings=products == "float32", bos_token_id=5)
    plan = make_plan(Request(path=tmp_path, base=bases.load(str(tmp_path))), POSTS, facts_of(POSTS, "posts"))
    rng = np.random.default_rng(0)
    trainer, batch = Trainer(plan, rng), next(plan.batches(rng))
    untrained = trainer.logits(batch)
    for variable in trainer.stack.trainable_variables:
        variable.assign(variable + rng.normal(0, 0.01, variable.shape).astype("float32"))
    theirs, ours = trainer.logits(batch), trainer.network().start(len(batch.inputs)).step(batch.inputs)
    assert np.abs(ours - theirs).mean() < 0.03 and np.abs(untrained - theirs).mean() > 0.3


def test_english_posts_get_the_default_base_which_is_fetched_once(cli, serve, asked, monkeypatch):
    requests = serve()
    monkeypatch.setattr(hub, "_ANNOUNCED", 10**5)
    assert f"Downloading {bases.DEFAULT}, 0 MB" in cli("train", "m", "posts.jsonl").err
    assert all(f"/{COMMIT}/" in each for each in requests)
    requests.clear()
    assert cli("train", "m", "posts.jsonl").err == "" and requests == []
    assert [each.base.record.revision for each in asked] == [COMMIT] * 2


def test_other_corpora_and_options_keep_character_models(cli, serve, asked, monkeypatch):
    requests = serve()
    Path("cs.txt").write_text(
        "".join(f"A my jsme to viděli {n}krát, že den se chýlí.\n" for n in range(40)), "utf-8"
    )
    Path("names.txt").write_text(
        "".join(f"{word}{n % 9 * 's'}\n" for n in range(200) for word in ("The", "And"))
    )
    for arguments in (["cs.txt"], ["names.txt"], ["kjv"], ["posts.jsonl", "--width", 32]):
        cli("train", "m", *arguments)
    cli("train", "m", "posts.jsonl", "--preset", "default")
    monkeypatch.setattr("sys.argv", ["train-rnn.py", "--train", "m", "posts.jsonl"])
    train_rnn()
    assert [each.encoding_name for each in asked] == ["features"] * 6 and requests == []


def test_an_update_keeps_the_kind_of_model(cli, serve, asked, tuned, model_path):
    serve()
    shutil.copy(tuned, "m.h5")
    assert "Add --base" in cli("train", "m", "posts.jsonl", "--update").refusal()
    model = rhapsode.load(tuned)
    from_hub = replace(model.training.base, name="a/base", revision=COMMIT)
    modelfile.write(Path("hub.h5"), replace(model, training=replace(model.training, base=from_hub)), {})
    for old in ("hub.h5", model_path):
        shutil.copy(old, "m.h5")
        assert cli("train", "m", "posts.jsonl", "--update").status == 0
    assert (asked[0].base.record.name, asked[1].encoding_name) == ("a/base", "features")


def test_a_file_in_the_caches_shared_store_is_checked_by_its_own_hash(tmp_path):
    stored, named, path = (
        tmp_path / name for name in ("f" * 64, hashlib.sha256(b"ok").hexdigest(), "weights")
    )
    stored.write_bytes(b"ok")
    named.symlink_to(stored.name)
    path.symlink_to(named.name)
    hub.verify(path)
    stored.write_bytes(b"no")
    with pytest.raises(rhapsode.RhapsodeError, match="was damaged"):
        hub.verify(path)
    assert list(tmp_path.iterdir()) == []


def test_without_the_hub_the_default_is_given_up_and_a_named_base_is_an_error(cli, asked):
    assert "cannot be fetched" in cli("train", "m", "posts.jsonl", "--force").err
    assert [(each.encoding_name, each.force) for each in asked] == [("features", False)]
    for name in ("some/base", "no/such/folder", "a--b"):
        assert "Check the name" in cli("train", "m", "posts.jsonl", "--base", name).refusal()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [(lambda data: data[:999], "broke off"), (lambda data: data[:-4] + b"oops", "was damaged")],
)
def test_a_broken_download_gets_one_line_and_is_not_kept(cli, serve, asked, spoil, said):
    serve(spoil=spoil)
    assert said in cli("train", "m", "posts.jsonl").refusal()
    serve()
    assert cli("train", "m", "posts.jsonl").status == 0 and len(asked) == 1


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"model_type": "gpt2"}, "the shape gpt2"),
        ({"attention_bias": True}, "attention_bias"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "rope_type"),
        ({"num_hidden_layers": 3}, "is damaged"),
        ({"intermediate_size": 256}, "is damaged"),
    ],
)
def test_another_shape_is_refused_by_name(cli, asked, changes, said):
    write_base(Path("base"), **changes)
    assert said in cli("train", "m", "posts.jsonl", "--base", "base").refusal()


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_of_a_base_gets_one_line(cli, asked, file):
    write_base(Path("base"))
    Path("base", file).write_bytes(Path("base", file).read_bytes()[:-20])
    assert "is damaged" in cli("train", "m", "posts.jsonl", "--base", "base").refusal()
    Path("base", file).unlink()
    assert f"has no {file}" in cli("train", "m", "posts.jsonl", "--base", "base").refusal()


def test_too_little_memory_or_disk_is_refused_before_the_download(cli, serve, asked, monkeypatch):
    requests = serve()
    with monkeypatch.context() as patch:
        patch.setattr(resources, "_free_memory", lambda: 10**9)
        assert "1.0 GB is free" in cli("train", "m", "posts.jsonl").refusal()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**5))
    assert "Free some space" in cli("train", "m", "posts.jsonl").refusal()
    assert not asked and not any("safetensors" in each for each in requests)


@pytest.mark.parametrize("with_prompt", [False, True])
def test_a_base_predicts_one_whole_post_for_each_seed(tuned, with_prompt):
    texts = rhapsode.load(tuned).passages(["The"] * 4, SamplingOptions(seed=0), 0.1, with_prompt=with_prompt)
    posts = list(filter(None, texts))
    assert posts and all(post.endswith("\n\n\n") and "\n\n\n" not in post.strip() for post in posts)
    assert all(post.startswith("The" if with_prompt else "\n\n\n") for post in posts)
