"""Project Gutenberg books, and the built-in corpora that are downloaded."""

import pytest

from corpus_files import KETTLE, POEMS, PROSE, SENTENCE, TOAST, book, write
from rhapsode_corpora import read
from rhapsode_corpora.sources import builtin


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


@pytest.mark.parametrize("title", ["NOTES ON A SPARROW", "INDEX FINGER", "MEMOIR OF A CAT", "LIST OF THINGS"])
def test_a_poem_may_have_a_title_like_an_editors(tmp_path, title):
    poems = documents(tmp_path, f"{title}\n\n{KETTLE}\n\n\n\nNOTES ON THE TEXT\n\n{PROSE}\n\n{TOAST}")
    assert [poem.text for poem in poems] == [f"{title}\n\n{KETTLE}"]


@pytest.mark.parametrize(
    ("written", "title"), [("The Same.", "Tea"), ("The Same. Ps. 145.", "Tea"), ("The Same Old Tune.", None)]
)
def test_a_hymn_on_the_same_subject_takes_the_title_before_it(tmp_path, written, title):
    hymns = documents(
        tmp_path, f"1. L. M. Wren.\n\nTea.\n\n{KETTLE}\n\n\n2. L. M. Wren.\n\n{written}\n\n{TOAST}"
    )
    assert hymns[1].text == f"{title or written[:-1]}\n\n{TOAST}"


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


def test_an_imprint_and_an_editors_name_are_no_poem_or_title(tmp_path):
    imprint = "TEA\n\nPublished by Wren\nat the kettle\n\nThis book\nis humbly dedicated\nto the cat"
    (poem,) = documents(tmp_path, f"{imprint}\n\n\n\nEdited by\n\nANN WREN\n\n\n\n{KETTLE}")
    assert poem.text == KETTLE


def test_a_short_paragraph_that_wraps_before_a_capital_is_unwrapped(tmp_path):
    short = "She put the kettle on the hob and waited by the window, and said,\n"
    short += "Perhaps it will rain before the evening is out."
    (novel,) = documents(tmp_path, "\n\n".join([*[PROSE] * 4, short]))
    assert novel.text.endswith(short.replace("\n", " "))


@pytest.mark.parametrize("line_end", ["\r\n", "\n", "\r"])
def test_books_that_were_joined_in_one_file_are_all_read(tmp_path, line_end):
    text = f"{book(POEMS)}\r\n{book(PROSE)}".replace("\r\n", line_end)
    joined = read([write(tmp_path, {"all.txt": text})]).documents
    assert [each.kind for each in joined] == ["verse", "verse", "prose"]
    assert joined[2].text == (SENTENCE * 3).strip()
