import csv
import io
import json
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from corpus_files import learnt, write, zipped

HEADER = ["artist", "song", "link", "text"]
SONGS = [
    'Příliš žluťoučký kůň, úpěl; "ódy"\ná pak šel spát\n\nčekáme na řeku',
    "Když déšť přestane, půjdeme domů",
]
ROWS = [["Žofie", "Kůň", "/1", SONGS[0]], ["The Wrens", 1999, "/2", SONGS[1]]]


def delimited(rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as songs:
        songs.execute('CREATE TABLE "my ""songs""" (artist, song, link, text)')
        songs.executemany('INSERT INTO "my ""songs""" VALUES (?, ?, ?, ?)', ROWS)
        songs.execute("CREATE TABLE direct_messages AS SELECT 'SECRET' AS text")
        songs.commit()
        return songs.serialize()


TABLE = [HEADER, *ROWS]
UNTIDY = [["Lyrics"], [], [" Artist", "SONG ", "Link", " Text "], ["", "", "", ""], ROWS[0], [], ROWS[1]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "clean.csv": delimited(TABLE),
    "semicolons.csv": b"sep=;\r\n" + delimited(TABLE, ";"),
    "tabs.csv": delimited(TABLE, "\t"),
    "tabs.tsv": delimited(TABLE, "\t"),
    "bom.CSV": delimited(TABLE, encoding="utf-8-sig"),
    "unicode text.txt": delimited(TABLE, "\t", "utf-16"),
    "legacy.csv": delimited(TABLE, ";", "cp1250"),
    "untidy.csv": delimited(UNTIDY),
    "untidy.xlsx": workbook([["Notes"], ["none"]], UNTIDY),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "wrapped.json": json.dumps({"count": 2, "songs": RECORDS}, ensure_ascii=False).encode("utf-16"),
    "by id.json": json.dumps(dict(enumerate(RECORDS))),
    "pandas.json": json.dumps({name: {n: row[name] for n, row in enumerate(RECORDS)} for name in HEADER}),
    "artist.json": json.dumps({"names": ["Z"], "albums": [{"id": 1}], "songs": RECORDS}),
    "songs.db": database(),
    "database.zip": zipped({"songs.sqlite": database()}),
    "table.zip": zipped(
        {"songs.csv": delimited(TABLE), "README.md": "About", "__MACOSX/._songs.csv": "\0\5"}
    ),
}


@pytest.fixture
def text(cli, tmp_path):
    def run(name, content, *options):
        write(tmp_path, {name: content})
        return cli("corpus", "text", *options, name)

    return run


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_reads_like_the_clean_one(text, name):
    ran = text(name, FORMS[name])
    assert learnt(ran) == SONGS
    assert "2 documents of lyrics" in ran.err
    assert learnt(text(name, FORMS[name], "--where", "Artist=the wrens", "--where", "song=1999")) == SONGS[1:]


def test_where_takes_several_values_and_names_the_columns(text):
    assert learnt(text("a.csv", FORMS["clean.csv"], "--where", "link=/1", "--where", "link=/2")) == SONGS
    assert "artist, song, link, text" in text("a.csv", FORMS["clean.csv"], "--where", "year=1").refusal()
    assert "artist=ABBA" in text("a.csv", FORMS["clean.csv"], "--where", "ABBA").refusal()
    assert "none was read" in text("a.txt", "Plain.", "--where", "a=b").refusal()


@pytest.mark.parametrize("header", ["id,Text,Lyrics", "id,front,back"])
def test_an_unclear_text_column_is_asked_for(text, header):
    table = f"{header}\n1,one,two\n"
    assert header.replace(",", ", ") in text("a.csv", table).refusal()
    assert learnt(text("a.csv", table, "--column", header.split(",")[2].upper())) == ["two"]


def test_quotation_marks_and_commas_survive_in_loosely_written_tables(text):
    assert learnt(text("a.tsv", 'id\ttext\n1\t"Go," she said\n2\t"Never\n')) == ['"Go," she said', '"Never']
    assert learnt(text("a.csv", "text\nWell, well\nSo, so\n")) == ["Well, well", "So, so"]


@pytest.mark.parametrize(
    ("rows", "place"),
    [
        ('1,"Tea"\n2,"NO, never closed\n3,"Toast"\n', "line 3"),
        ('1,Tea\n2,"NO end\nNO, nor this\nNO\n3,Toast\n', "line 3"),
        ('1,Tea\n2,"NO "lone" marks"\n3,Toast\n', "line 3"),
        ('1,Tea\n3,Toast\n4,"NO, cut sh', "line 4"),
        ("1,Tea\n2,NO, quotes\n3,Toast\n", "row 2"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_read(text, rows, place):
    ran = text("a.csv", "id,text\n" + rows)
    assert learnt(ran) == ["Tea", "Toast"]
    assert f": {place}\n" in ran.err


def test_x_gave_each_link_a_cell_of_its_own(text):
    table = "tweet_id,text,expanded_urls\n1,Tea,http://a.example/1,http://a.example/2\n"
    assert learnt(text("a.csv", table)) == ["Tea"]


SAYINGS = [
    "Well, the kettle sings at last.",
    "The toast is black, and cold, again.",
    "Nobody is aware of it.",
]


@pytest.mark.parametrize(
    "table",
    [
        "\n".join(SAYINGS),
        delimited([[saying] for saying in SAYINGS]),
        delimited([["Spruch"], *([saying] for saying in SAYINGS)]),
        b"sep=,\nSayings,\n\n" + delimited(zip(["", 6, 7], SAYINGS, strict=True)),
        delimited([["", 0], *enumerate(SAYINGS)]),
        delimited([[7, "Mon Apr 06 22:19:45 PDT 2009", saying, "wren"] for saying in SAYINGS], ";"),
        delimited([["direct", "This one is a SECRET."], *(["public", saying] for saying in SAYINGS)]),
    ],
    ids=range(7),
)
def test_a_table_with_no_header_gives_every_row(text, table):
    assert learnt(text("a.csv", table)) == SAYINGS


def test_a_workbook_needs_no_header_either(text):
    assert learnt(text("a.xlsx", workbook([[saying] for saying in SAYINGS]))) == SAYINGS


def test_where_a_quotation_is_from_does_not_make_a_chat(text):
    assert learnt(text("a.csv", "quote,from\nTea.,A diary\n")) == ["Tea."]


def test_with_no_header_and_two_columns_of_text_one_is_chosen_by_number(text):
    table = delimited([[saying.upper(), saying] for saying in SAYINGS])
    assert "--column from: 1, 2" in text("a.csv", table).refusal()
    assert learnt(text("a.csv", table, "--column", "2")) == SAYINGS


@pytest.mark.parametrize(
    ("cell", "kind", "words"),
    [
        ("@ann Tea &amp; toast https://t.co/a", "posts", "Tea & toast"),
        ("@\u200bann@\u200ba.example Tea", "posts", "Tea"),
        (repr("@ann It’s tea 😀\nHot".encode()), "posts", "It’s tea 😀\nHot"),
        ('<p><a class="mention">@ann</a> Tea<br>Hot</p>', "posts", "Tea\nHot"),
        ("[Chorus]\nLa la (x2)", "lyrics", "La la"),
        (repr(["[Verse 1]", "La la", "", "Don't"]), "lyrics", "La la\n\nDon't"),
        (" [‘One’, ‘Two’, ‘Don’t’, ‘Cut sh", "verse", "One\nTwo\nDon’t\nCut sh"),
        ("One\nTwo\nThree\nFour", "verse", "One\nTwo\nThree\nFour"),
        ("b'fore the 'morn", "prose", "b'fore the 'morn"),
        (r"b'Tea \x'", "prose", r"b'Tea \x'"),
    ],
)
def test_the_cells_tell_the_kind_however_a_script_wrote_them(text, cell, kind, words):
    ran = text("a.csv", delimited([["id", "text"], [1, cell]]))
    assert learnt(ran) == [words]
    assert f"of {kind}," in ran.err


def test_a_poems_title_is_learnt_and_its_brackets_stay(text):
    ran = text("a.csv", ',Title,Poem,Poet\n0,"\r\r\n  Dusk\r\r\n","[the light]\n  goes x2",Wren\n')
    assert learnt(ran) == ["Dusk\n\n[the light]\ngoes x2"]
    assert "of verse" in ran.err


def test_kind_overrides_the_columns(text):
    assert learnt(text("a.csv", "artist,text\nA,la (x2)\n", "--kind", "prose")) == ["la (x2)"]
    assert learnt(text("a.csv", "id,text\nA,la (x2)\n", "--kind", "lyrics")) == ["la"]


def test_a_date_that_could_be_two_days_stops_only_a_date_filter(text):
    table = "date,text\n2024-02-01,a\n3. 2. 2024,b\n,c\n"
    assert learnt(text("a.csv", table, "--since", "2024-02-02")) == ["b"]
    assert len(learnt(text("a.csv", table + "01/02/2024,d\n"))) == 4
    assert "01/02/2024" in text("a.csv", table + "01/02/2024,d\n", "--since", "2024-02-02").refusal()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", delimited([["", "type", "text"], *([n, "post", each] for n, each in enumerate(SAYINGS))])),
        ("a.csv", delimited([["text", "deleted_at"], *([each, "NA"] for each in SAYINGS)])),
        ("a.xlsx", workbook([["text", "is_retweet"], *([each, 0] for each in SAYINGS)])),
        ("a.json", json.dumps({"content": "About me", "posts": [{"text": each} for each in SAYINGS]})),
    ],
    ids=["a cell like a heading", "NA", "a flag of 0", "a wrapper with text"],
)
def test_no_label_or_unset_flag_hides_the_text(text, name, content):
    assert learnt(text(name, content)) == SAYINGS


def test_a_large_sheet_that_is_left_out_is_named_with_a_warning(text):
    ran = text("a.xlsx", workbook([["text"], ["Tea."]], [[saying] for saying in SAYINGS]))
    assert "Skipped Sheet2" in ran.err and "most of" in ran.err
