"""Fixtures that every part of the suite shares."""

import atexit
import io
import math
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from rhapsode.__main__ import main

ROOT = Path(__file__).resolve().parent.parent

# No test downloads a model, or finds one that was downloaded before, unless it asks for `real_hub`.
# pytest's workers inherit the changed environment, so the user's own is handed down too.
_HUB_SETTINGS = {
    name: os.environ.setdefault(f"USERS_{name}", os.environ.get(name, ""))
    for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE")
}
_EMPTY_CACHE = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=_EMPTY_CACHE.name)
atexit.register(_EMPTY_CACHE.cleanup)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def refusal(self):
        """The one line of a clean refusal."""
        assert self.status != 0
        assert len(self.err.strip().splitlines()) == 1, self.err
        return self.err


@pytest.fixture(autouse=True)
def _no_real_accounts(monkeypatch):
    for name in [name for name in os.environ if name.startswith("RHAPSODE_")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _few_drafts(monkeypatch):
    """Seconds buy a hundredth of what they usually do, in this process."""
    monkeypatch.setattr("rhapsode_bot.bots.generate.CHILD_SECONDS", math.inf)
    monkeypatch.setattr("rhapsode.sampling.posts.SECONDS_A_TOKEN", 2e-3)


@pytest.fixture
def few_drafts_env():
    """For commands in other processes, which then search less and download nothing."""
    hub = {name: os.environ[name] for name in _HUB_SETTINGS}
    return hub | {"PYTHONPATH": str(ROOT / "tests/few_drafts")}


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs `rhapsode ARGUMENTS` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"))
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def real_hub(monkeypatch):
    """The user's own hub and cache, in this process and its children. Skip on `hub.NotOnHub`."""
    from huggingface_hub import constants

    cache = _HUB_SETTINGS["HF_HUB_CACHE"] or str(Path(constants.HF_HOME, "hub"))
    offline = _HUB_SETTINGS["HF_HUB_OFFLINE"] or "0"
    monkeypatch.setenv("HF_HUB_CACHE", cache)
    monkeypatch.setenv("HF_HUB_OFFLINE", offline)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", cache)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline == "1")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real data is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def model_path():
    """A small trained character model of the King James Bible."""
    return ROOT / "tests/fixtures/format-1.h5"
