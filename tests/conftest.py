"""Fixtures that every part of the suite shares."""

import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from rhapsode.__main__ import main

ROOT = Path(__file__).resolve().parent.parent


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
