"""A long search runs in a child process, which ends."""

import pickle
import shutil
import sys
from pathlib import Path
from subprocess import Popen

import psutil
import pytest

from bots import Stage, wait_for
from rhapsode.errors import RhapsodeError
from rhapsode.model import Model
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.bots import generate, writer
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.services import usual_limits

ORDER = writer.Order(usual_limits(), SamplingOptions(), {"": 1}, keep_prompt=False, seconds=0.1)
SETTINGS = PostSettings(Path())
# A parent that stops answering at the child's first question.
STUCK_PARENT = """
import pickle, sys, time
from rhapsode_bot.bots import writer
def is_repeat(text):
    open(sys.argv[1] + ".asked", "w").close()
    time.sleep(600)
writer.write_in_child(*pickle.load(open(sys.argv[1], "rb")), is_repeat)
"""


def test_a_slot_is_written_by_a_child_that_asks_the_parent_about_repeats(
    tmp_path, model_path, mastodon, monkeypatch
):
    asked = []
    monkeypatch.setattr(generate, "CHILD_SECONDS", 0)
    monkeypatch.setattr(Model, "generate", None)  # This process must not sample.
    monkeypatch.setattr(
        generate.posts, "is_repeat", lambda _, text: asked.append(text) or "the" in text.split()
    )
    before = psutil.Process().children()
    with Stage(tmp_path) as stage:
        stage.set_up(mastodon, model=str(model_path), prompts=["And he"], limit=90, every="1m").run()
    (text,) = mastodon.texts
    assert text in asked and text.startswith("And he") and len(text) <= 90 and "the" not in text.split()
    assert not [child for child in psutil.Process().children() if child not in before]


def test_the_old_model_is_used_in_this_process_while_its_file_is_broken(
    tmp_path, model_path, mastodon, monkeypatch
):
    monkeypatch.setattr(generate, "CHILD_SECONDS", 0)
    with Stage(tmp_path) as stage:
        shutil.copy(model_path, tmp_path / "model.h5")
        generate.model_at(tmp_path / "model.h5").get()
        (tmp_path / "model.h5").write_text("broken")
        stage.set_up(mastodon).run()
    assert len(mastodon.posts) == 1


def test_the_childs_refusal_is_the_parents(tmp_path):
    with pytest.raises(RhapsodeError, match="There is no model at"):
        writer.write_in_child(tmp_path / "gone.h5", ORDER, SETTINGS, lambda _: False)


def test_a_child_that_runs_past_its_time_is_ended(model_path, monkeypatch):
    monkeypatch.setattr(writer, "_SECONDS_A_POST", 0.01)
    with pytest.raises(RhapsodeError, match="ran past"):
        writer.write_in_child(model_path, ORDER, SETTINGS, lambda _: False)


def test_the_child_dies_with_a_parent_that_is_killed(tmp_path, model_path):
    (tmp_path / "order").write_bytes(pickle.dumps((model_path, ORDER, SETTINGS)))
    with Popen([sys.executable, "-c", STUCK_PARENT, tmp_path / "order"]) as parent:
        try:
            wait_for((tmp_path / "order.asked").exists)
            (child,) = psutil.Process(parent.pid).children()
        finally:
            parent.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended)
