"""Project Gutenberg books, and the built-in corpora that are downloaded."""

import hashlib
import re
import textwrap
from pathlib import Path

import pytest

from corpus_files import learnt, write, zipped
from rhapsode_corpora import builtin, read
from servers.base import Answer, Server

SENTENCE = "The editor wishes to say at some length that nothing here was altered without good cause. "
PROSE = textwrap.fill(SENTENCE * 3, 70)
KETTLE = """The kettle sings upon the hob,
The cat is on the stair;
The clock has nearly done its job,
And no one is aware."""
TOAST = """The toast is black, the tea is cold,
The morning slips away;
And I am told that I am old,
As I was yesterday."""
POEMS = f"""Produced by Some Volunteers


CONTENTS

  The Kettle                 1
  Breakfast                  2


PREFACE

{PROSE}

  A line that someone else has made,
  And one that follows it.

{PROSE}



THE KETTLE.[1]

{PROSE}

I.

{KETTLE.replace("stair;", "stair;                  2").replace("clock", "_clock_")}

[Footnote 1: An early draft [now lost] has:

  The pot is humming on the fire,
  The dog is on the mat.]

II.

  And when the water has run dry and all the house is filled with
    steam,
  We dream.[2]

LONDON, 1801.



Breakfast


{TOAST.replace("The toast", "1  THE toast")}



NOTES

{PROSE}
"""


def book(body):
    header = "The Project Gutenberg EBook\n\nTitle: Mornings\n\nAuthor: A. Wren\n\n"
    marker = "*** {} OF THIS PROJECT GUTENBERG EBOOK MORNINGS ***"
    footer = f"End of Project Gutenberg's Mornings\n\n{marker.format('END')}\n\nThe licence."
    return f"{header}{marker.format('START')}\n\n{body}\n\n{footer}".replace("\n", "\r\n")


def documents(tmp_path, body):
    return read([write(tmp_path, {"book.txt": book(body)})]).documents


def test_a_book_of_verse_gives_its_titled_poems_and_nothing_else(tmp_path):
    kettle, breakfast = documents(tmp_path, POEMS)
    turned_over = "And when the water has run dry and all the house is filled with steam,\nWe dream."
    assert kettle.text == f"THE KETTLE\n\n{KETTLE}\n\n{turned_over}"
    assert breakfast.text == f"Breakfast\n\n{TOAST}"
    assert (kettle.title, kettle.author, kettle.kind) == ("THE KETTLE", "A. Wren", "verse")


@pytest.mark.parametrize(
    "heading",
    [
        "{0}. 7s. M. Wren.\n\n{1}.",
        "{0}.      L. M.      Wren.\n\n{1}.",
        "L. M.      {0}.      Wren.\n        {1}.",
    ],
)
def test_a_hymnal_loses_its_metres_and_numbers(tmp_path, heading):
    def hymn(number, title, stanza):
        return f"{heading.format(number, title)}\n\n  1 " + stanza.replace("\n", "\n    ")

    hymns = documents(
        tmp_path, hymn(1, "The Kettle", KETTLE) + "\n\n\n" + hymn(2, "Toast gladly eaten", TOAST)
    )
    assert [hymn.text for hymn in hymns] == [f"The Kettle\n\n{KETTLE}", f"Toast gladly eaten\n\n{TOAST}"]


def test_brackets_that_never_close_take_only_their_own_paragraph(tmp_path):
    assert documents(tmp_path, "[Aside\n\n" * 20_000 + PROSE)[0].text == (SENTENCE * 3).strip()


def test_prose_is_unwrapped_and_its_songs_keep_their_lines(tmp_path):
    (novel,) = documents(tmp_path, "\n\n".join(["CHAPTER I", *[PROSE] * 4, "[Illustration: A cat]", KETTLE]))
    assert novel.text == "\n\n".join(["CHAPTER I", *[(SENTENCE * 3).strip()] * 4, KETTLE])
    assert novel.kind == "prose"


@pytest.mark.parametrize(
    ("name", "poems", "opening"),
    [
        ("pg1041-shakespeare", 154, "THE SONNETS\n\nFrom fairest creatures we desire increase,\n"),
        ("pg26-milton", 12, "Book I\n\nOf Man's first disobedience, and the fruit\n"),
        (
            "pg7164-tagore-gitanjali",
            103,
            "Thou hast made me endless, such is thy pleasure. This frail vessel thou",
        ),
    ],
)
def test_real_books_have_as_many_poems_as_their_authors_wrote(shared, name, poems, opening):
    texts = read([shared / f"data/poetry/{name}.txt"]).texts
    assert len(texts) == poems
    assert texts[0].startswith(opening)


def test_each_real_book_yields_verse(shared):
    books = sorted((shared / "data/poetry").iterdir())
    assert sorted(int(path.name[2:].split("-")[0]) for path in books) == sorted(builtin.BOOKS["poetry"])
    for path in books:
        corpus = read([path])
        assert corpus.kind == "verse", path
        assert sum(map(len, corpus.texts)) > 25_000, path
        assert not any("Gutenberg" in text or "Footnote" in text for text in corpus.texts), path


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


def test_an_imprint_and_an_editors_name_are_no_poem_or_title(tmp_path):
    imprint = "TEA\n\nPublished by Wren\nat the kettle\n\nThis book\nis humbly dedicated\nto the cat"
    (poem,) = documents(tmp_path, f"{imprint}\n\n\n\nEdited by\n\nANN WREN\n\n\n\n{KETTLE}")
    assert poem.text == KETTLE


def test_a_short_paragraph_that_wraps_before_a_capital_is_unwrapped(tmp_path):
    short = "She put the kettle on the hob and waited by the window, and said,\n"
    short += "Perhaps it will rain before the evening is out."
    (novel,) = documents(tmp_path, "\n\n".join([*[PROSE] * 4, short]))
    assert novel.text.endswith(short.replace("\n", " "))
