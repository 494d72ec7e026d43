"""Small valid files, damaged at random: each gives a result or a clean refusal."""

import json
import random
import re
import sqlite3
from contextlib import closing

import pytest

from corpus_files import ME, car, epub, outbox, script, skeet, tarred, toot, tweet, zipped
from rhapsode.errors import RhapsodeError
from rhapsode_corpora import ReadOptions, read
from rhapsode_train import vectors

TWEETS = script("tweets", [tweet(1, "Tea &amp; toast, @ann https://t.co/x"), tweet(2, "RT @ann: no")])
OUTBOX = outbox(toot("<p>Tea <a href='x'>a.b</a></p>"), toot("<p>Toast</p>", to=[f"{ME}/followers"], cc=[]))
STANZA = "The kettle sings upon the hob,   5\n  The cat is on the chair;[1]\nAnd _all_ is well.\n\n"
BOOK = (
    "Title: Tea\n*** START OF THE PROJECT GUTENBERG EBOOK TEA ***\n\nPREFACE\n\n(A word.)\n\n\n"
    f"TEA\n\nI.\n\n{STANZA}2 {STANZA}[Footnote 1: A chair.]\n\n\nToast\n\n{STANZA * 2}NOTE:\nNone.\n"
)
BIBLE = (
    '<?xml version="1.0" encoding="utf-8"?><XMLBIBLE><BIBLEBOOK bnumber="1"><CHAPTER cnumber="1">'
    '<VERS vnumber="1">Tea<NOTE>no</NOTE> &amp; toast</VERS></CHAPTER></BIBLEBOOK></XMLBIBLE>'
)
SCRAPS = rb'" , ; [ ] { } ( ) < > . _ \ null 0 -1 1e999 \ud800 [] {} &#0; 99999999999'.split()
SCRAPS += [b"", b"\n", b"\n\n\n", b"\r", b"\0", b"\x0c", b"\xff", b"\xc2\xad", b"\xe2\x80\xa8", b"      "]


def database():
    with closing(sqlite3.connect(":memory:")) as songs:
        songs.executescript(
            "PRAGMA page_size=512; CREATE TABLE a(artist, text); INSERT INTO a VALUES(1,'la')"
        )
        return songs.serialize()


SAMPLES = {
    "tweets.js": TWEETS.encode(),
    "outbox.json": OUTBOX.encode(),
    "x.zip": zipped({"data/tweets.js": TWEETS, "data/account.js": script("account", [])}),
    "toots.tar": tarred({"outbox.json": OUTBOX}, "w")[:2560],
    "toots.tgz": tarred({"outbox.json": OUTBOX}),
    "songs.csv": b'artist,date,lyrics\nAnn,2020-01-02,"[Chorus]\nla (x2)"\nBo,3. 4. 2021,li :)\n',
    "songs.jsonl": "\n".join(json.dumps({"poet": "Ann", "poem": [line]}) for line in "ab").encode(),
    "songs.db": database(),
    "bible.xml": BIBLE.encode(),
    "book.txt": BOOK.encode(),
    "repo.car": car([skeet("Tea"), skeet("Toast", facets=[{"index": {}, "features": []}])]),
    "book.epub": zipped(epub({"a": "<p>Tea</p>"})),
    "film.srt": b"1\n00:00:01,000 --> 00:00:02,000\n<i>Tea.</i>\n- Toast.\n",
    "bare.csv": b'1,"The kettle sings upon the hob."\n2,"The cat is on the stair again."\n',
    "chat.txt": b"13/03/2024, 09:00 - Wren: Tea\nand toast\n[3/14/24, 9:00:00 AM] Ann: No\n",
    "chat-1.json": b'{"messages": [{"from": "Wren", "date": "2024", "text": ["Tea", {"text": "s"}]}]}',
    "chat-2.json": b'{"participants": ["A"], "messages": [{"sender_name": "Wren", "content": "Tea"}]}',
    "glove.vec": b"tea 0.1 -0.2\ntoast 0.3 4e-2\n. . . 1 2\n",
}


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        pieces = [found.span() for found in re.finditer(rb'"[^"\n]*"|\w+|[^\w\s]+|\s+', data)]
        start, end = chance.choice(pieces or [(0, 0)])
        if chance.random() < 0.4:  # In place, so that a binary file's offsets still hold.
            start = chance.randrange(len(data) + 1)
            data = data[:start] + chance.randbytes(1) + data[start + 1 :]
        else:
            data = data[:start] + chance.choice([*SCRAPS, data[start:end] * 3]) + data[end:]
    return data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data


def load(path):
    if path.suffix == ".vec":
        vectors.check(path)
        return vectors.table(path, ["tea", "toast"])[1]
    return "".join(read([path], ReadOptions(speaker="Wren" if "chat" in path.name else None)).texts).encode()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path, name):
    path, chance, refusals = tmp_path / name, random.Random(name), []
    path.write_bytes(SAMPLES[name])
    assert load(path)
    for _ in range(40):
        path.write_bytes(damaged(SAMPLES[name], chance))
        try:
            assert load(path)
        except RhapsodeError as error:
            refusals.append(str(error))
    assert all(len(refusal.splitlines()) == 1 for refusal in refusals)


@pytest.mark.parametrize(
    "change", [(b"artist", b"artis\xff"), (b"TABLE", b"\xcfABLE"), (b"text)", b"[ex\r)")]
)
def test_a_damaged_schema_is_refused_in_one_line(cli, tmp_path, change):
    (tmp_path / "a.db").write_bytes(SAMPLES["songs.db"].replace(*change))
    assert "SQLite" in cli("corpus", "text", "a.db").refusal()
