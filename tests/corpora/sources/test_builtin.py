"""Downloading the built-in corpora."""

import hashlib
import re
from pathlib import Path

import pytest

from corpus_files import POEMS, book, learnt, zipped
from rhapsode_corpora.sources import builtin
from servers.base import Answer, Server

BIBLE = zipped({"a.xml": '<XMLBIBLE><BIBLEBOOK bnumber="1" bname="Ráno"/></XMLBIBLE>'})


class Library(Server):
    def route(self, request):
        return Answer(body=BIBLE if request.path == "/bible" else book(POEMS).encode())


@pytest.fixture
def library(monkeypatch, tmp_path):
    with Library() as server:
        monkeypatch.setenv("RHAPSODE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(builtin, "GUTENBERG", server.url + "/{0}")
        monkeypatch.setattr(builtin, "KRALICKA", server.url + "/bible")
        monkeypatch.setattr(builtin, "KRALICKA_SHA256", hashlib.sha256(BIBLE).hexdigest())
        yield server


@pytest.mark.parametrize(("name", "files"), [("kralicka", 1), ("hymns", 1), ("poetry", 26)])
def test_a_built_in_corpus_is_downloaded_once(cli, library, name, files):
    first, second = cli("corpus", "text", name), cli("corpus", "text", name)
    assert learnt(first) == learnt(second)
    assert first.err.count("Downloading") == len(library.requests) == files


@pytest.mark.parametrize("name", ["kralicka", "hymns"])
@pytest.mark.parametrize("answer", [Answer(404, b"No"), Answer(200, b"<html>Log in to the hotel</html>")])
def test_a_failed_download_is_not_cached(cli, library, name, answer):
    library.script_reads(answer)
    assert "Cannot download" in cli("corpus", "text", name).err
    assert learnt(cli("corpus", "text", name))


def test_offline_says_where_to_put_the_file(cli, library):
    library.stop()
    ran = cli("corpus", "text", "kralicka")
    assert ran.status == 1
    said = ran.err.splitlines()[-1]
    assert "offline. Try again, or save it as" in said and "kjv and your own files need no download" in said
    assert "pg26.txt (25 more files to come)" in cli("corpus", "text", "poetry").err
    Path(re.search(r"save it as (.+\.zip)", said)[1]).write_bytes(BIBLE)
    assert learnt(cli("corpus", "text", "kralicka")) == ["Book 1: Ráno"]


def test_a_cache_may_be_named_from_the_home_folder(cli, library, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RHAPSODE_CACHE", "~/books")
    assert learnt(cli("corpus", "text", "kralicka")) == ["Book 1: Ráno"]
    assert (tmp_path / "books/kralicka.zip").read_bytes() == BIBLE


def test_a_cache_that_cannot_be_written_names_its_setting(cli, library, tmp_path):
    (tmp_path / "cache").write_text("A file is in the way.")
    assert "Set RHAPSODE_CACHE" in cli("corpus", "text", "kralicka").err.splitlines()[-1]


def test_a_failed_handshake_is_not_called_offline(cli, library, monkeypatch):
    monkeypatch.setattr(builtin, "KRALICKA", builtin.KRALICKA.replace("http:", "https:"))
    assert "no secure connection" in cli("corpus", "text", "kralicka").err
