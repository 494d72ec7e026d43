"""`rhapsode init`."""

import os
import re
from dataclasses import replace

import pytest

from rhapsode import modelfile
from rhapsode_bot.config import load_config
from rhapsode_bot.config.values import READERS


def add_models(folder, *names):
    (folder / "models").mkdir()
    for age, name in enumerate(names):
        (folder / "models" / name).touch()
        os.utime(folder / "models" / name, (1000 + age, 1000 + age))


def test_it_rehearses_the_newest_real_model_and_its_line_goes_live(cli, tmp_path):
    add_models(tmp_path, "old.h5", "psalms.h5", "demo.h5")
    ran = cli("init")
    bot = load_config(tmp_path).bot()
    assert (ran.status, bot.name, bot.model, bot.post_to) == (0, "psalms", tmp_path / "models/psalms.h5", ())
    with (tmp_path / "rhapsode.toml").open("a") as file:
        file.write(ran.err.splitlines()[-1])
    assert load_config(tmp_path).bot().post_to == ("mastodon",)


def test_every_key_is_offered_and_every_comment_works_as_a_setting(cli, tmp_path):
    cli("init")
    path = tmp_path / "rhapsode.toml"
    text = re.sub(r"^# (\w+ = )", r"\1", path.read_text(), flags=re.MULTILINE)
    assert set(re.findall(r"^(\w+) = ", text, re.MULTILINE)) == set(READERS)
    path.write_text(text.replace('every = "6h"', ""))
    assert load_config(path).bot().schedule.expression == "0 9,21 * * 1-5"


def test_a_model_may_be_named_and_the_config_put_elsewhere(cli, tmp_path):
    add_models(tmp_path, 'můj "bot".h5', "newer.h5")
    assert cli("init", 'můj "bot"').status == 0
    assert cli("init", 'models/můj "bot".h5', "--config", "elsewhere/bot.toml").status == 0
    for path in (tmp_path, tmp_path / "elsewhere/bot.toml"):
        assert load_config(path).bot().model == tmp_path / 'models/můj "bot".h5'


def test_with_no_model_it_says_how_to_train_one(cli):
    assert "rhapsode train models/kjv.h5 kjv" in cli("init").err


def test_a_mistyped_model_writes_nothing(cli, tmp_path):
    assert "no model psalms" in cli("init", "psalms").refusal()
    assert list(tmp_path.iterdir()) == []


def test_a_corpus_is_not_taken_for_a_model(cli, tmp_path):
    (tmp_path / "psalms.txt").touch()
    assert "no model psalms.txt" in cli("init", "psalms.txt").refusal()


def test_it_never_overwrites(cli, tmp_path):
    (tmp_path / "rhapsode.toml").write_text("mine")
    assert "exists already" in cli("init").refusal()
    assert (tmp_path / "rhapsode.toml").read_text() == "mine"


@pytest.mark.parametrize(("kind", "review"), [("chat", True), ("posts", False)])
def test_a_model_of_a_chat_gets_review(cli, tmp_path, model_path, kind, review):
    model = modelfile.read(model_path)
    modelfile.write(tmp_path / "me.h5", replace(model, corpus=replace(model.corpus, kind=kind)), {})
    assert ("Review is on" in cli("init", "me.h5").err) == review
    assert load_config(tmp_path).bot().review == review
