"""The manual's commands and examples run as they are written, at a small size."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from bots import sentences, wait_for
from servers import MastodonServer, write_credentials

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
MINUTES = "0.15"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def clone(tmp_path):
    if not (ROOT / ".venv/ready").exists():
        pytest.skip("the README's commands need `make setup`")
    for name in (
        "Makefile",
        "pyproject.toml",
        "requirements.lock",
        "seeds.txt",
        "train-rnn.py",
        "twitter.py",
    ):
        shutil.copy2(ROOT / name, tmp_path)
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")
    public, lines = ["https://www.w3.org/ns/activitystreams#Public"], list(sentences())
    notes = [
        {"type": "Note", "to": public, "content": f"<p>{line}</p>"} for line in islice(lines, 0, None, 11)
    ]
    outbox = {"orderedItems": [{"type": "Create", "to": public, "object": note} for note in notes]}
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/outbox.json").write_text(json.dumps(outbox))
    shutil.make_archive(tmp_path / "archive", "zip", tmp_path / "mine")
    return tmp_path


def test_the_readmes_commands(clone, few_drafts_env):
    lines = (line for block in blocks(ROOT / "README.md", "sh") for line in block.splitlines())
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    env |= few_drafts_env | {"MINUTES": MINUTES}
    printed = {}
    with MastodonServer() as mastodon:
        for command in (line.partition("#")[0].strip() for line in lines):
            if command == "make test":
                continue
            if command.startswith(". "):
                env["PATH"] = f"{clone / '.venv/bin'}{os.pathsep}{env['PATH']}"
            elif command.startswith("rhapsode login"):  # It asks questions, and has its own tests.
                write_credentials(clone, mastodon)
                config = clone / "rhapsode.toml"
                config.write_text(config.read_text().replace("# post_to", "post_to"))
            elif command == "make daemon":
                with subprocess.Popen(command.split(), cwd=clone, env=env, start_new_session=True) as daemon:
                    try:
                        wait_for(lambda: mastodon.posts)
                    finally:
                        os.killpg(daemon.pid, signal.SIGTERM)
            else:
                brief = re.sub("^rhapsode train.*", rf"\g<0> --minutes {MINUTES}", command)
                ran = subprocess.run(
                    ["bash", "-o", "pipefail", "-c", brief],
                    cwd=clone,
                    env=env,
                    capture_output=True,
                    text=True,
                )
                assert ran.returncode == 0, (command, ran.stderr)
                printed[command] = ran
        assert len(mastodon.posts) == 1
    assert "rehearsal, not posted" in printed["make demo"].stderr
    assert next(ran for command, ran in printed.items() if "twitter.py" in command).stdout.count("\n\n") > 10


def test_the_python_examples(tmp_path, model_path):
    (tmp_path / "models").mkdir()
    shutil.copy(model_path, tmp_path / "models/kjv.h5")
    code = "\n".join(blocks(ROOT / "docs/python-api.md", "python"))
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert ran.stdout.count("And Moses") >= 3 and "Book 1: Genesis" in ran.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8"))
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
