"""The original bot's make commands, with its four-line credentials.py and a Czech Bible in the cache."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from bots import wait_for
from corpus_files import zipped
from servers import XServer

ROOT = Path(__file__).resolve().parent.parent
BIBLE = """<XMLBIBLE><BIBLEBOOK bnumber="1" bname="Ráno"><CHAPTER cnumber="1">
<VERS vnumber="1">Hrnčíř prodal lampy.</VERS></CHAPTER></BIBLEBOOK></XMLBIBLE>"""


@pytest.fixture
def x():
    with XServer() as server:
        yield server


@pytest.fixture
def make(tmp_path, model_path, x, few_drafts_env):
    if not (ROOT / ".venv/ready").exists():
        pytest.skip("the Makefile needs `make setup`")
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")
    for folder in ("models", "cache"):
        (tmp_path / folder).mkdir()
    shutil.copy(model_path, tmp_path / "models/bible.h5")
    (tmp_path / "cache/kralicka.zip").write_bytes(zipped({"bible.xml": BIBLE}))
    (tmp_path / "credentials.py").write_text("".join(f"{key} = {value!r}\n" for key, value in x.keys.items()))
    env = {"PATH": os.environ["PATH"], "RHAPSODE_CACHE": str(tmp_path / "cache"), "RHAPSODE_X_SERVER": x.url}
    env |= few_drafts_env
    log = tmp_path / "log.txt"

    def make(*arguments):
        """What it said, by its end or its first pause."""
        command = ["make", "--file", ROOT / "Makefile", "--old-file", ".venv/ready", *arguments]
        with (
            log.open("w") as file,
            subprocess.Popen(command, cwd=tmp_path, env=env, stderr=file, start_new_session=True) as child,
        ):
            try:
                wait_for(lambda: child.poll() is not None or "Waiting until" in log.read_text("utf-8"))
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
        return log.read_text("utf-8")

    return make


def test_model_cs_seeds_from_the_cached_bible_and_posts(make, x):
    said = make("MODEL_CS=bible")
    assert len(x.posts) == 1 and "Downloading" not in said
    # The model is English, so it names the Czech letters of its seeds.
    assert {"č", "ř"} <= set(said.partition("has never seen")[2].partition("\n")[0])


def test_resume_goes_on_with_the_posts_of_the_last_run(make, x, cli):
    assert "Posts to send" in make("MODEL_EN=models/bible.h5")
    wait_for(lambda: "The pipe stopped" in cli("status").out)
    said = make("tweet", "RESUME=1")
    assert "pipe:1 x: the account is" in said and "Posts to send" not in said
    assert len(x.posts) == 1


def test_a_missing_model_names_the_line_that_trains_it(make, x):
    assert "make train CORPUS=kralicka NAME=czech" in make("MODEL_CS=czech")
    assert x.requests == []
