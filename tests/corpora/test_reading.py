"""Plain text, Bibles, folders, and what is refused."""

import gzip
import io
import re
import subprocess
import sys

import openpyxl
import pytest

from corpus_files import PNG, learnt, tarred, write, zipped
from rhapsode_corpora import read
from rhapsode_corpora.files import limits

CZECH = "Příliš žluťoučký kůň úpěl ďábelské ódy.\nA pak šel domů."
ZEFANIA = """<?xml version="1.0" encoding="utf-8"?>
<XMLBIBLE><INFORMATION><language>{}</language></INFORMATION>
<BIBLEBOOK bnumber="1" bname="1.\xa0Wren"><CHAPTER cnumber="1"><CAPTION>Not learnt</CAPTION>
<VERS vnumber="1">In <STYLE>the</STYLE><NOTE>or a</NOTE>
  morning.</VERS><VERS vnumber="2"/></CHAPTER>
<CHAPTER cnumber="2"><VERS vnumber="1">At<BR/>night.</VERS></CHAPTER></BIBLEBOOK></XMLBIBLE>"""


@pytest.fixture
def corpus(cli, tmp_path):
    def run(command, files, *arguments, **more):
        write(tmp_path, files)
        return cli("corpus", command, *(arguments or files), **more)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
def test_plain_text_is_one_document_however_it_was_saved(corpus, encoding):
    assert learnt(corpus("text", {"a.txt": CZECH.replace("\n", "\r\n").encode(encoding)})) == [CZECH]


@pytest.mark.parametrize(
    "line", ["Žluťoučký 🐴", "é", "🐴", "[Aside] Text, and more", "Text, said he", "{x}"]
)
def test_a_short_seed_file_reads_as_written(corpus, line):
    assert learnt(corpus("text", {"seeds.txt": line})) == [line]


@pytest.mark.parametrize(
    "saved",
    [
        "\x1b[1;32m{}\x1b[0m {}\x1b[m\0",
        "\x1b[01;31m\x1b[K{}\x1b[m\x1b[K {}",  # grep
        "\x1b[38:5:1m{}\x1b(B\x1b[m {}\x1b[?25h",  # tput
        "\x1b]0;A title\a{} \x1b]8;;file:///a\x1b\\{}\x1b]8;;\x1b\\",
        "{} {}\r\n\x1a",
    ],
)
@pytest.mark.parametrize(
    ("text", "encoding"), [("Green tea.", "ascii"), (CZECH, "utf-8"), (CZECH, "utf-16"), (CZECH, "cp1250")]
)
def test_text_from_a_terminal_or_from_dos_reads_like_a_clean_one(corpus, saved, text, encoding):
    assert learnt(corpus("text", {"a.txt": saved.format(*text.split(" ", 1)).encode(encoding)})) == [text]


def test_the_escapes_of_japanese_mail_are_no_terminal_codes(corpus):
    text = "雨の日は、お茶を飲みます。 Tea."
    assert learnt(corpus("text", {"a.txt": text.encode("iso-2022-jp")})) == [text]


def test_as_posts_each_line_is_a_document(corpus):
    ran = corpus("text", {"a.txt": "@ann one\n\ntwo\none\n"}, "a.txt", "--kind", "posts")
    assert learnt(ran) == ["one", "two"]
    assert "exact duplicates: 1" in ran.err


def test_a_web_page_gives_its_words(corpus):
    page = "<!doctype html><title>No</title><script>no()</script><h1>Tea</h1><p>is\n <b>hot</b></p>"
    assert learnt(corpus("text", {"a.html": page})) == ["Tea\n\nis hot"]


@pytest.mark.parametrize(("language", "heading"), [("ENG", "Book 1"), ("CZE", "Kniha 1.")])
def test_zefania_layout(corpus, language, heading):
    ran = corpus("text", {"a.zip": zipped({"in/a.xml": "\ufeff" + ZEFANIA.format(language)})})
    assert learnt(ran) == [f"{heading}: 1. Wren\n\n(1)\n1. In the morning.\n(2)\n1. At night."]


def test_a_space_inside_a_tag_does_not_part_a_word_from_its_comma(corpus):
    bible = ZEFANIA.format("ENG").replace("At<BR/>night.", "It <STYLE>was </STYLE>, then <NOTE>a</NOTE>.")
    assert learnt(corpus("text", {"a.xml": bible}))[0].endswith("1. It was, then.")


@pytest.mark.parametrize("form", ["<|startoftext|>{}<|endoftext|>\n", "{}\n<|endoftext|>\n"])
def test_gpt_2s_delimiters_part_documents(corpus, form):
    texts = ["Tea.\nHot.", "Toast."]
    assert learnt(corpus("text", {"a.txt": "".join(map(form.format, texts))})) == texts


@pytest.mark.parametrize("name", ["kjv", "kralicka"])
def test_the_real_bibles_come_out_as_the_benchmark_has_them(shared, name):
    (text,) = read([shared / f"data/bible/{name}.zip"]).texts
    chapters = re.findall(r"(?:.*\n\n)?\(\d+\)\n(?:\d+\. .*\n)+", text + "\n")
    assert "".join(chapters) == text + "\n"
    held_out = (shared / f"data/bench/{name}.test.txt").read_text("utf-8")
    assert "".join(chapters[10::20]) == held_out
    assert read([shared / f"data/bench/{name}.test.txt"]).texts == [held_out.strip()]


def test_the_built_in_bible_has_every_verse_in_that_layout():
    (text,) = read(["kjv"]).texts
    assert text.startswith(
        "Book 1: Genesis\n\n(1)\n1. In the beginning God created the heaven and the earth.\n2. "
    )
    patterns = (r"^Book \d+: .+\n\n\(1\)$", r"^\(\d+\)$", r"^\d+\. \S", r"[\[\]]|\( ")
    assert [len(re.findall(pattern, text, re.M)) for pattern in patterns] == [66, 1189, 31102, 0]


def test_plain_text_needs_no_other_readers_library(tmp_path):
    write(tmp_path, {"a.txt": CZECH})
    code = "import sys, rhapsode_corpora; rhapsode_corpora.read(['a.txt']); print(*sys.modules)"
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pooch", "python_calamine", "selectolax", "sqlite3"} & set(ran.stdout.split())


def test_a_folder_skips_and_counts_what_is_not_text(corpus):
    files = {
        "in/a.txt": "One.",
        "in/b/c.md": "Two.",
        "in/b/d.txt": "One.\n",
        "in/.git/e": "No",
        "in/f.dat": PNG,
    }
    files |= {"in/credentials.py": "mastodon_token = 'no'", "songs.csv": "artist,text\nA,La la la la la la\n"}
    ran = corpus("text", files, "in", "songs.csv")
    assert learnt(ran) == ["One.", "Two.", "La la la la la la"]
    assert "Skipped in/f.dat, which is not text (image/png)" in ran.err
    assert read(["in", "songs.csv"]).kind == "lyrics"


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth else {"a.txt": "Deep."})


def sparse_workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "text", "far"
    book.save(saved)
    return saved.getvalue()


ENTITIES = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "ha"><!ENTITY c "&b;&b;">]><XMLBIBLE>&c;</XMLBIBLE>'
BAD = {
    "empty.txt": (lambda: b"", "empty"),
    "empty.json": (lambda: b"", "empty"),
    "list.json": (lambda: "[]", "empty"),
    "empty.csv": (lambda: b"", "empty"),
    "cat.png": (lambda: PNG, "picture"),
    "cat.txt": (lambda: PNG, "image/png"),
    "paper.pdf": (lambda: b"%PDF-1.4\n", "PDF"),
    "letter.docx": (lambda: zipped({"word/document.xml": "<a/>"}), "DOCX"),
    "feed.xml": (lambda: "<rss>words</rss>", "no Zefania"),
    "cut.xml": (lambda: ZEFANIA[:-20], "broken XML"),
    "cut.zip": (lambda: zipped({"a.txt": CZECH})[:-30], "damaged"),
    "cut.tgz": (lambda: tarred({"a.txt": CZECH})[:-60], "damaged"),
    "cut.db": (lambda: b"SQLite format 3\0" + bytes(50), "SQLite"),
    "other.xlsx": (lambda: zipped({"a.txt": "no"}), "workbook"),
    "bomb.zip": (lambda: zipped({"a.txt": bytes(21_000_000)}), "inflates"),
    "bomb.tgz": (lambda: tarred({"a.txt": bytes(21_000_000)}), "inflates"),
    "name.tgz": (lambda: tarred({"a" * 21_000_000: "Long."}), "inflates"),
    "bomb.gz": (lambda: gzip.compress(bytes(22_000_000)), "inflates"),
    "nested.zip": (lambda: nested(5), "nests archives"),
    "entities.xml": (lambda: ENTITIES, "entities"),
    "deep.xml": (lambda: "<XMLBIBLE>" * 5000, "nests XML"),
    "deep.json": (lambda: "[" * 100_000 + "]" * 100_000, "nests JSON"),
    "deep.html": (lambda: "<div>" * 100_000, "nests HTML"),
    "sparse.xlsx": (sparse_workbook, "cells"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_one_line_with_the_file_and_the_fault(corpus, name):
    content, fault = BAD[name]
    assert re.search(f"{name}.*{fault}", corpus("text", {name: content()}).refusal())


def test_a_file_past_the_limit_is_refused_unread(corpus, tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "500 MB" in corpus("text", {}, "huge.txt").refusal()


def test_a_missing_source_lists_the_built_in_names(corpus):
    assert "kjv, kralicka, poetry, hymns" in corpus("text", {}, "kjw").refusal()


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        *((text, text) for text in ("é", "až", "£5", "I’m", "ok 😀", "Tea +AGE- and +AOk- toast")),
        *((text, text) for text in ("Body,mind and soul are one.\nSo, on.", 'It read "visibility": low.')),
        ("A wet day.\n" + "\0" * 500, "A wet day."),
        ("One day.\0Two days.\0", "One day.\nTwo days."),
        ("One day.\0\0\nTwo days.", "One day.\nTwo days."),
    ],
)
def test_short_plain_text_is_taken_for_nothing_else(corpus, saved, meant):
    assert learnt(corpus("text", {"a.txt": saved})) == [meant]


def test_an_archive_is_known_by_its_content(corpus):
    assert learnt(corpus("text", {"a.zip": tarred({"PKG/a.txt": "Tea."}, "w")}, "a.zip")) == ["Tea."]
    assert "damaged" in corpus("text", {"a.zip": "<html>Log in</html>"}, "a.zip").refusal()
    assert "damaged" in corpus("text", {"a.zip": ""}, "a.zip").refusal()
    assert "RTF" in corpus("text", {"a.txt": r"{\rtf1\ansi Tea.}"}, "a.txt").refusal()


@pytest.mark.parametrize(
    "rows",
    [
        r"Ann,La la\nLi li",
        "Ann,La la<br />Li li",
        'Ann,"La la_x000D_\nLi li"',
        'Ann,"La la\nLi li"\nartist,lyrics\nBo,NaN\nCy,#N/A',
        'Ann,"12 ContributorsTea Lyrics[Verse 1]\nLa la\nYou might also likeLi li23Embed"',
    ],
)
def test_a_scraped_table_reads_like_a_clean_one(corpus, rows):
    assert learnt(corpus("text", {"a.csv": f"artist,lyrics\n{rows}"})) == ["La la\nLi li"]
